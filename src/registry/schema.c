#include "registry/schema.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/text.h"

typedef struct {
    JsonDoc *doc;
    Arena *arena;
    bool is_input;
} Checker;

/* Where a value stands; spelt out only for an error. */
typedef struct Place {
    const struct Place *parent;
    const char *key; /* NULL for a list's item */
    size_t index;
} Place;

static const char *place_name(Arena *arena, const Place *place)
{
    if (!place)
        return "the whole";
    if (!place->key)
        return arena_printf(arena, "%s[%zu]", place_name(arena, place->parent), place->index);
    if (!place->parent)
        return place->key;
    return arena_printf(arena, "%s.%s", place_name(arena, place->parent), place->key);
}

static PRINTF(3, 4) Error *wrong(const Checker *checker, const Place *place, const char *format,
                                 ...)
{
    va_list values;
    va_start(values, format);
    const char *reason = arena_vprintf(checker->arena, format, values);
    va_end(values);
    return fail(checker->arena, ERR_INVALID, "%s %s", place_name(checker->arena, place), reason);
}

static const char *type_of(Json *value)
{
    switch (yyjson_mut_get_type(value)) {
    case YYJSON_TYPE_STR:
        return "string";
    case YYJSON_TYPE_NUM:
        return yyjson_mut_is_int(value)               ? "integer"
               : isfinite(yyjson_mut_get_real(value)) ? "number"
                                                      : "null";
    case YYJSON_TYPE_RAW:
        return "number";
    case YYJSON_TYPE_BOOL:
        return "boolean";
    case YYJSON_TYPE_ARR:
        return "array";
    case YYJSON_TYPE_OBJ:
        return "object";
    default:
        return "null";
    }
}

static bool has_type(Json *value, Json *wanted)
{
    EACH_ITEM (choice, wanted)
        if (has_type(value, choice))
            return true;
    const char *type = type_of(value), *name = yyjson_mut_get_str(wanted);
    return text_is(type, name) || (text_is(name, "number") && text_is(type, "integer"));
}

/* The value as the wanted type, where a model or a shell spelt it loosely; else NULL. */
static Json *converted(const Checker *checker, Json *value, Json *wanted)
{
    const char *text = yyjson_mut_get_str(value), *type = yyjson_mut_get_str(wanted);
    if (text_is(type, "boolean") && (text_is_nocase(text, "true") || text_is_nocase(text, "false")))
        return yyjson_mut_bool(checker->doc, text_is_nocase(text, "true"));
    Json *parsed = NULL;
    if (text && !json_parse(checker->doc, text, strlen(text), &parsed) && has_type(parsed, wanted))
        return parsed;
    if (text && text_is(type, "array") && *text != '[') {
        Json *list = json_array(checker->doc);
        json_add(list, json_copy(checker->doc, value));
        return list;
    }
    double number = yyjson_mut_get_real(value);
    if (text_is(type, "integer") && yyjson_mut_is_real(value) && fabs(number) < 0x1p53 &&
        number == floor(number))
        return yyjson_mut_sint(checker->doc, (int64_t)number);
    return NULL;
}

static Error *check_type(const Checker *checker, const Json *schema, Json *value,
                         const Place *place)
{
    Json *wanted = json_get(schema, "type");
    if (!wanted || has_type(value, wanted))
        return NULL;
    Json *better = checker->is_input ? converted(checker, value, wanted) : NULL;
    if (better) {
        value->tag = better->tag;
        value->uni = better->uni;
        return NULL;
    }
    Strings names = json_strings(checker->arena, wanted);
    const char *name = text_join(checker->arena, &names, " or "), *found = type_of(value);
    return wrong(checker, place, "must be %s %s, not %s%s", strchr("aio", *name) ? "an" : "a", name,
                 text_is(found, "null")  ? ""
                 : strchr("aio", *found) ? "an "
                                         : "a ",
                 found);
}

static Error *check_choice(const Checker *checker, const Json *schema, Json *value,
                           const Place *place)
{
    Json *constant = json_get(schema, "const"), *choices = json_get(schema, "enum");
    if (constant && !yyjson_mut_equals(constant, value))
        return wrong(checker, place, "must be %s", json_text(checker->arena, constant));
    if (!choices)
        return NULL;
    EACH_ITEM (choice, choices)
        if (yyjson_mut_equals(choice, value))
            return NULL;
    Strings names = json_strings(checker->arena, choices);
    const char *listed =
        names.count ? text_join(checker->arena, &names, ", ") : json_text(checker->arena, choices);
    return hint(wrong(checker, place, "must be one of: %s", listed),
                arena_printf(checker->arena, "Choose from %s.", listed));
}

static Error *check_range(const Checker *checker, const Place *place, double size, double least,
                          double most, const char *unit)
{
    if (size >= least && size <= most)
        return NULL;
    Error *error = wrong(checker, place, "must %s at %s %.15g%s", *unit ? "have" : "be",
                         size < least ? "least" : "most", size < least ? least : most, unit);
    if (isfinite(least) && isfinite(most))
        return hint(error, arena_printf(checker->arena, "From %.15g to %.15g%s are allowed.", least,
                                        most, unit));
    return error;
}

static bool is_uuid(const char *text)
{
    for (int i = 0; i < 36; i++)
        if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-'
                                                    : !isxdigit((unsigned char)text[i]))
            return false;
    return !text[36];
}

static Error *check_string(const Checker *checker, const Json *schema, Json *value,
                           const Place *place)
{
    const char *text = yyjson_mut_get_str(value);
    size_t length = yyjson_mut_get_len(value);
    if (strlen(text) != length)
        return wrong(checker, place, "must not hold a NUL character");
    if (text_is(json_str(schema, "format"), "uuid")) {
        if (!is_uuid(text))
            return wrong(checker, place, "must be a UUID");
        yyjson_mut_set_str(value, text_lower(checker->arena, text));
    }
    if (!length && json_int(schema, "minLength", 0))
        return wrong(checker, place, "must not be empty");
    return check_range(checker, place, (double)utf8_count(text, length),
                       json_real(schema, "minLength", -INFINITY),
                       json_real(schema, "maxLength", INFINITY), " characters");
}

static Error *check_number(const Checker *checker, const Json *schema, Json *value,
                           const Place *place)
{
    double number = yyjson_mut_get_num(value),
           above = json_real(schema, "exclusiveMinimum", -INFINITY);
    if (number <= above)
        return wrong(checker, place, "must be above %.15g", above);
    if (schema && yyjson_mut_is_uint(value) && yyjson_mut_get_uint(value) > INT64_MAX)
        return wrong(checker, place, "is too large");
    return check_range(checker, place, number, json_real(schema, "minimum", -INFINITY),
                       json_real(schema, "maximum", INFINITY), "");
}

static Error *check(const Checker *checker, const Json *schema, Json *value, const Place *place);

static Error *check_array(const Checker *checker, const Json *schema, Json *array,
                          const Place *place)
{
    TRY(check_range(checker, place, (double)yyjson_mut_arr_size(array),
                    json_real(schema, "minItems", -INFINITY),
                    json_real(schema, "maxItems", INFINITY), " items"));
    Json *items = json_get(schema, "items");
    Place here = {.parent = place};
    EACH_ITEM (item, array) {
        TRY(check(checker, items, item, &here));
        here.index++;
    }
    return NULL;
}

static Error *unknown_member(const Checker *checker, const Json *properties, const Place *place)
{
    Strings known = json_keys(checker->arena, properties);
    const char *advice = nearest_hint(checker->arena, place->key, &known);
    return hint(fail(checker->arena, ERR_INVALID, "Unknown %s: %s",
                     checker->is_input ? "argument" : "key", place_name(checker->arena, place)),
                advice ? advice : "It takes no arguments.");
}

static Error *check_object(const Checker *checker, const Json *schema, Json *object,
                           const Place *place)
{
    Json *properties = json_get(schema, "properties"),
         *others = json_get(schema, "additionalProperties");
    bool closed = others ? yyjson_mut_is_false(others) : checker->is_input && properties;
    EACH_MEMBER (key, value, object) {
        Place here = {.parent = place, .key = key};
        Json *member = json_get(properties, key);
        if (checker->is_input && yyjson_mut_is_null(value))
            continue;
        if (!member && closed)
            return unknown_member(checker, properties, &here);
        if (member && checker->is_input && yyjson_mut_obj_get(object, key) != value)
            return wrong(checker, &here, "is given twice");
        TRY(check(checker,
                  member                      ? member
                  : yyjson_mut_is_obj(others) ? others
                                              : NULL,
                  value, &here));
    }
    EACH_MEMBER (key, member, checker->is_input ? properties : NULL)
        if (json_get(member, "default") && !json_get(object, key))
            json_set(checker->doc, object, key,
                     json_copy(checker->doc, json_get(member, "default")));
    EACH_ITEM (name, json_get(schema, "required")) {
        Place here = {.parent = place, .key = yyjson_mut_get_str(name)};
        if (checker->is_input ? !json_get(object, here.key) : !yyjson_mut_obj_get(object, here.key))
            return hint(wrong(checker, &here, "is required"),
                        json_str(json_get(properties, here.key), "description"));
    }
    return NULL;
}

/* Input with no schema is still walked, for NUL characters. */
static Error *check(const Checker *checker, const Json *schema, Json *value, const Place *place)
{
    if (!schema && !checker->is_input)
        return NULL;
    TRY(check_type(checker, schema, value, place));
    TRY(check_choice(checker, schema, value, place));
    if (yyjson_mut_is_obj(value))
        return check_object(checker, schema, value, place);
    if (yyjson_mut_is_arr(value))
        return check_array(checker, schema, value, place);
    if (checker->is_input && yyjson_mut_is_str(value))
        return check_string(checker, schema, value, place);
    if (checker->is_input && yyjson_mut_is_num(value))
        return check_number(checker, schema, value, place);
    if (checker->is_input && schema && yyjson_mut_is_raw(value) && json_get(schema, "type"))
        return wrong(checker, place, "is too large");
    return NULL;
}

Error *schema_check_input(JsonDoc *doc, const Json *schema, Json *arguments)
{
    Json *present = json_object(doc);
    EACH_MEMBER (key, value, arguments)
        if (!yyjson_mut_is_null(value))
            json_put(doc, present, key, value);
    arguments->tag = present->tag;
    arguments->uni = present->uni;
    return check(&(Checker){doc, json_arena(doc), true}, schema, arguments, NULL);
}

Error *schema_check_output(JsonDoc *doc, const Json *schema, Json *result)
{
    return check(&(Checker){doc, json_arena(doc), false}, schema, result, NULL);
}

Json *schema_for_clients(JsonDoc *doc, const Json *schema)
{
    static const char *plain[] = {"type",    "description", "enum",    "default",
                                  "minimum", "maximum",     "required"};
    Json *copy = json_object(doc);
    EACH_MEMBER (keyword, value, schema) {
        if (text_is(keyword, "properties")) {
            Json *properties = json_put_object(doc, copy, keyword);
            EACH_MEMBER (name, property, value)
                json_put(doc, properties, name, schema_for_clients(doc, property));
        } else if (text_is(keyword, "items")) {
            json_put(doc, copy, keyword, schema_for_clients(doc, value));
        } else if (strings_have(&(Strings){plain, COUNT_OF(plain)}, keyword)) {
            json_put(doc, copy, keyword, json_copy(doc, value));
        }
    }
    return copy;
}
