#include "quality/engine/json_schema.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "quality/engine/arguments.h"
#include "quality/engine/pattern.h"
#include "quality/engine/source.h"

/* A schema that refers to itself without descending would never end. */
enum { STEPS_FOR_A_BYTE = 1000, DEEPEST = 2 * NESTING_LIMIT };

struct JsonSchema {
    Json *root;
    Map patterns, references;
    Arena *scratch;
    size_t steps_left, depth;
};

typedef struct {
    JsonSchema *schema;
    Json *owner, *argument, *value; /* the object with the keyword, its argument, the instance */
} Use;

static bool accepts(JsonSchema *schema, Json *rule, Json *value);

static bool same(Json *left, Json *right)
{
    return yyjson_mut_is_num(left) && yyjson_mut_is_num(right)
               ? yyjson_mut_get_num(left) == yyjson_mut_get_num(right)
               : yyjson_mut_equals(left, right);
}

static bool has_type(Json *value, const char *type)
{
    double number = yyjson_mut_get_num(value);
    if (json_is_number(value))
        return text_is(type, "number") || (text_is(type, "integer") && number == floor(number));
    return text_is(type, yyjson_mut_is_bool(value) ? "boolean" : yyjson_mut_get_type_desc(value));
}

static bool of_type(Use use)
{
    EACH_ITEM (type, use.argument)
        if (has_type(use.value, json_as_text(type)))
            return true;
    return has_type(use.value, json_as_text(use.argument));
}

static bool is_constant(Use use)
{
    return same(use.argument, use.value);
}

static bool is_listed(Use use)
{
    EACH_ITEM (item, use.argument)
        if (same(item, use.value))
            return true;
    return false;
}

/* Of a number its value; of text, a list or an object, its length. */
static double excess(Use use)
{
    const char *text = json_as_text(use.value);
    size_t length = yyjson_mut_get_len(use.value);
    double size = json_is_number(use.value) ? cell_number(use.value)
                                            : (double)(text ? utf8_count(text, length) : length);
    return size - cell_number(use.argument);
}

static bool at_least(Use use)
{
    return excess(use) >= 0;
}

static bool at_most(Use use)
{
    return excess(use) <= 0;
}

static bool above(Use use)
{
    return excess(use) > 0;
}

static bool below(Use use)
{
    return excess(use) < 0;
}

static bool is_multiple(Use use)
{
    double times = cell_number(use.value) / cell_number(use.argument);
    return fabs(times - round(times)) < 1e-9;
}

static bool matches(Use use)
{
    return pattern_search(use.schema->scratch,
                          map_get(&use.schema->patterns, json_as_text(use.argument)),
                          json_as_text(use.value), NULL);
}

static bool has_required(Use use)
{
    EACH_ITEM (name, use.argument)
        if (!yyjson_mut_obj_get(use.value, json_as_text(name)))
            return false;
    return true;
}

static bool properties_fit(Use use)
{
    EACH_MEMBER (name, rule, use.argument) {
        Json *member = yyjson_mut_obj_get(use.value, name);
        if (member && !accepts(use.schema, rule, member))
            return false;
    }
    return true;
}

static bool other_properties_fit(Use use)
{
    EACH_MEMBER (name, member, use.value)
        if (!json_get(json_get(use.owner, "properties"), name) &&
            !accepts(use.schema, use.argument, member))
            return false;
    return true;
}

static size_t items_accepted(Use use)
{
    size_t count = 0;
    EACH_ITEM (item, use.value)
        count += accepts(use.schema, use.argument, item);
    return count;
}

static bool items_fit(Use use)
{
    return items_accepted(use) == json_count(use.value);
}

static bool contains(Use use)
{
    return items_accepted(use) > 0;
}

static bool items_differ(Use use)
{
    Map seen = {0};
    EACH_ITEM (item, yyjson_mut_is_true(use.argument) ? use.value : NULL)
        if (!map_add(use.schema->scratch, &seen, json_text(use.schema->scratch, item)))
            return false;
    return true;
}

static size_t rules_met(Use use)
{
    size_t count = 0;
    EACH_ITEM (rule, use.argument)
        count += accepts(use.schema, rule, use.value);
    return count;
}

static bool meets_all(Use use)
{
    return rules_met(use) == json_count(use.argument);
}

static bool meets_any(Use use)
{
    return rules_met(use) > 0;
}

static bool meets_one(Use use)
{
    return rules_met(use) == 1;
}

static bool meets_not(Use use)
{
    return !accepts(use.schema, use.argument, use.value);
}

static bool meets_branch(Use use)
{
    return accepts(use.schema, json_get(use.owner, meets_not(use) ? "else" : "then"), use.value);
}

static bool meets_reference(Use use)
{
    return accepts(use.schema, map_get(&use.schema->references, json_as_text(use.argument)),
                   use.value);
}

typedef enum { ANY, NUMBER, LIST, TYPES, REGEX, REFERENCE, RULE, RULE_LIST, RULE_MAP } Argument;

static const struct Keyword {
    const char *name, *applies_to; /* NULL: to every type */
    Argument argument;
    bool (*holds)(Use use); /* NULL: it tests nothing by itself */
} KEYWORDS[] = {
    {"type", NULL, TYPES, of_type},
    {"properties", "object", RULE_MAP, properties_fit},
    {"required", "object", LIST, has_required},
    {"additionalProperties", "object", RULE, other_properties_fit},
    {"minProperties", "object", NUMBER, at_least},
    {"maxProperties", "object", NUMBER, at_most},
    {"const", NULL, ANY, is_constant},
    {"enum", NULL, LIST, is_listed},
    {"minimum", "number", NUMBER, at_least},
    {"maximum", "number", NUMBER, at_most},
    {"exclusiveMinimum", "number", NUMBER, above},
    {"exclusiveMaximum", "number", NUMBER, below},
    {"multipleOf", "number", NUMBER, is_multiple},
    {"minLength", "string", NUMBER, at_least},
    {"maxLength", "string", NUMBER, at_most},
    {"pattern", "string", REGEX, matches},
    {"items", "array", RULE, items_fit},
    {"contains", "array", RULE, contains},
    {"minItems", "array", NUMBER, at_least},
    {"maxItems", "array", NUMBER, at_most},
    {"uniqueItems", "array", ANY, items_differ},
    {"allOf", NULL, RULE_LIST, meets_all},
    {"anyOf", NULL, RULE_LIST, meets_any},
    {"oneOf", NULL, RULE_LIST, meets_one},
    {"not", NULL, RULE, meets_not},
    {"if", NULL, RULE, meets_branch},
    {"then", NULL, RULE},
    {"else", NULL, RULE},
    {"$ref", NULL, REFERENCE, meets_reference},
    {"$defs", NULL, RULE_MAP},
    {"definitions", NULL, RULE_MAP},
    {"$schema"},
    {"$id"},
    {"$comment"},
    {"title"},
    {"description"},
    {"default"},
    {"examples"},
    {"format"},
};

static const struct Keyword *keyword_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (text_is(KEYWORDS[i].name, name))
            return &KEYWORDS[i];
    return NULL;
}

static bool accepts(JsonSchema *schema, Json *rule, Json *value)
{
    if (schema->depth == DEEPEST || !schema->steps_left) {
        schema->steps_left = 0;
        return false;
    }
    bool accepted = !yyjson_mut_is_false(rule);
    schema->steps_left--;
    schema->depth++;
    EACH_MEMBER (name, argument, rule) {
        const struct Keyword *keyword = keyword_named(name);
        if (accepted && keyword->holds &&
            (!keyword->applies_to || has_type(value, keyword->applies_to)))
            accepted = keyword->holds((Use){schema, rule, argument, value});
    }
    schema->depth--;
    return accepted;
}

bool json_schema_accepts(JsonSchema *schema, Arena *scratch, const char *text)
{
    Json *value = NULL;
    size_t length = strlen(text);
    schema->scratch = scratch;
    schema->steps_left = (length + 1) * STEPS_FOR_A_BYTE;
    return !json_parse(json_doc(scratch), text, length, &value) &&
           accepts(schema, schema->root, value) && schema->steps_left;
}

static bool names_types(Json *argument)
{
    static const char *const NAMES[] = {"null",   "boolean", "integer", "number",
                                        "string", "array",   "object"};
    bool known = json_count(argument) > 0;
    EACH_ITEM (type, argument)
        known &= json_as_text(type) && names_types(type);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        known |= text_is(json_as_text(argument), NAMES[i]);
    return known;
}

static Error *compile(Arena *arena, JsonSchema *schema, Json *rule);

static Error *compile_argument(Arena *arena, JsonSchema *schema, const struct Keyword *keyword,
                               Json *argument)
{
    Argument wanted = keyword->argument;
    const char *text = json_as_text(argument);
    Json *referred = NULL;
    if (wanted == REFERENCE && text && text[0] == '#')
        referred = yyjson_mut_ptr_get(schema->root, text + 1);
    if ((wanted == NUMBER && !json_is_number(argument)) || (wanted == REGEX && !text) ||
        ((wanted == LIST || wanted == RULE_LIST) && !yyjson_mut_is_arr(argument)) ||
        (wanted == RULE_MAP && !yyjson_mut_is_obj(argument)) ||
        (wanted == TYPES && !names_types(argument)) || (wanted == REFERENCE && !referred))
        return fail(arena, ERR_INVALID, "json_schema has a wrong value for %s", keyword->name);
    if (wanted == REGEX)
        return pattern_compile(arena, text,
                               (Pattern **)map_place(arena, &schema->patterns, text, strlen(text)));
    if (wanted == REFERENCE && !map_get(&schema->references, text)) {
        map_put(arena, &schema->references, text, referred);
        return compile(arena, schema, referred);
    }
    EACH_ITEM (rule, wanted == RULE_LIST ? argument : NULL)
        TRY(compile(arena, schema, rule));
    EACH_MEMBER (name, rule, wanted == RULE_MAP ? argument : NULL)
        TRY(compile(arena, schema, rule));
    return wanted == RULE ? compile(arena, schema, argument) : NULL;
}

static Error *compile(Arena *arena, JsonSchema *schema, Json *rule)
{
    if (!yyjson_mut_is_obj(rule) && !yyjson_mut_is_bool(rule))
        return fail(arena, ERR_INVALID, "json_schema has a list or a value where a schema belongs");
    if (++schema->depth > DEEPEST)
        return fail(arena, ERR_LIMIT, "json_schema nests deeper than %d", DEEPEST);
    EACH_MEMBER (name, argument, rule) {
        const struct Keyword *keyword = keyword_named(name);
        if (!keyword)
            return fail(arena, ERR_INVALID, "json_schema cannot use the keyword %.100s", name);
        TRY(compile_argument(arena, schema, keyword, argument));
    }
    schema->depth--;
    return NULL;
}

Error *json_schema_compile(Arena *arena, const Json *schema, JsonSchema **out)
{
    *out = NEW(arena, JsonSchema);
    (*out)->root = (Json *)schema;
    return compile(arena, *out, (*out)->root);
}
