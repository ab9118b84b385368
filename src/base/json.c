#include "base/json.h"

#include <stdlib.h>
#include <string.h>

static void *allocate(void *arena, size_t size)
{
    return arena_alloc_raw(arena, size);
}

static void *reallocate(void *arena, void *old, size_t old_size, size_t size)
{
    return arena_grow(arena, old, old_size, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

static yyjson_alc allocator(Arena *arena)
{
    return (yyjson_alc){allocate, reallocate, keep, arena};
}

JsonDoc *json_doc(Arena *arena)
{
    yyjson_alc memory = allocator(arena);
    return yyjson_mut_doc_new(&memory);
}

Arena *json_arena(const JsonDoc *doc)
{
    return doc->alc.ctx;
}

static bool nests_too_deep(const char *text, size_t length)
{
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < length && depth <= NESTING_LIMIT; i++) {
        if (text[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += text[i] == '\\';
        else
            depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    }
    return depth > NESTING_LIMIT;
}

enum { ESCAPE_LENGTH = 6, HIGH_HALF = 0xD800, LOW_HALF = 0xDC00, HALF_MASK = 0xFC00 };

/* HIGH_HALF or LOW_HALF if the text starts with the escape of one. */
static unsigned long half_at(const char *at, const char *end)
{
    if (end - at < ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'u')
        return 0;
    return strtoul((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16) & HALF_MASK;
}

bool json_mend_surrogates(char *text, size_t length)
{
    bool mended = false;
    const char *end = text + length;
    for (char *at = text;
         end - at >= ESCAPE_LENGTH && (at = memchr(at, '\\', (size_t)(end - at)));) {
        unsigned long half = half_at(at, end);
        if (half == HIGH_HALF && half_at(at + ESCAPE_LENGTH, end) == LOW_HALF) {
            at += ESCAPE_LENGTH;
        } else if (half == HIGH_HALF || half == LOW_HALF) {
            at[2] = at[3] = at[4] = 'f';
            at[5] = 'd';
            mended = true;
        }
        at += at + 1 < end ? 2 : 1;
    }
    return mended;
}

Error *json_parse(JsonDoc *doc, const char *text, size_t length, Json **out)
{
    Arena *arena = json_arena(doc);
    if (nests_too_deep(text, length))
        return fail(arena, ERR_LIMIT, "JSON is nested more than %d deep", NESTING_LIMIT);
    yyjson_read_err error;
    yyjson_doc *parsed =
        yyjson_read_opts((char *)text, length,
                         YYJSON_READ_ALLOW_INF_AND_NAN | YYJSON_READ_BIGNUM_AS_RAW, NULL, &error);
    if (!parsed) {
        char *copy = error.code == YYJSON_READ_ERROR_INVALID_STRING
                         ? arena_strndup(arena, text, length)
                         : NULL;
        return copy && json_mend_surrogates(copy, length)
                   ? json_parse(doc, copy, length, out)
                   : fail(arena, ERR_INVALID, "invalid JSON at byte %zu: %s", error.pos, error.msg);
    }
    *out = yyjson_val_mut_copy(doc, yyjson_doc_get_root(parsed));
    yyjson_doc_free(parsed);
    return NULL;
}

static const char *written(Arena *arena, const Json *value, yyjson_write_flag flags)
{
    yyjson_alc memory = allocator(arena);
    flags |= YYJSON_WRITE_INF_AND_NAN_AS_NULL;
    const char *text = yyjson_mut_val_write_opts(value, flags, &memory, NULL, NULL);
    if (!text) /* bad bytes become U+FFFD only when all non-ASCII text is escaped */
        text = yyjson_mut_val_write_opts(
            value, flags | YYJSON_WRITE_ALLOW_INVALID_UNICODE | YYJSON_WRITE_ESCAPE_UNICODE,
            &memory, NULL, NULL);
    return text ? text : "null";
}

const char *json_text(Arena *arena, const Json *value)
{
    return written(arena, value, 0);
}

const char *json_pretty(Arena *arena, const Json *value)
{
    return written(arena, value, YYJSON_WRITE_PRETTY_TWO_SPACES);
}

Json *json_copy(JsonDoc *doc, const Json *value)
{
    return yyjson_mut_val_mut_copy(doc, (Json *)value);
}

Json *json_get(const Json *object, const char *key)
{
    Json *value = yyjson_mut_obj_get((Json *)object, key);
    return yyjson_mut_is_null(value) ? NULL : value;
}

const char *json_str(const Json *object, const char *key)
{
    return yyjson_mut_get_str(json_get(object, key));
}

int64_t json_int(const Json *object, const char *key, int64_t otherwise)
{
    Json *value = json_get(object, key);
    return yyjson_mut_is_int(value) ? yyjson_mut_get_sint(value) : otherwise;
}

double json_real(const Json *object, const char *key, double otherwise)
{
    Json *value = json_get(object, key);
    return yyjson_mut_is_num(value) ? yyjson_mut_get_num(value) : otherwise;
}

bool json_true(const Json *object, const char *key)
{
    return yyjson_mut_is_true(json_get(object, key));
}

Strings json_strings(Arena *arena, const Json *array)
{
    Strings strings = {0};
    if (yyjson_mut_is_str((Json *)array))
        PUSH(arena, &strings, yyjson_mut_get_str((Json *)array));
    EACH_ITEM (item, array)
        if (yyjson_mut_is_str(item))
            PUSH(arena, &strings, yyjson_mut_get_str(item));
    return strings;
}

Strings json_keys(Arena *arena, const Json *object)
{
    Strings keys = {0};
    EACH_MEMBER (key, value, object)
        PUSH(arena, &keys, key);
    return keys;
}

Json *json_object(JsonDoc *doc)
{
    return yyjson_mut_obj(doc);
}

Json *json_array(JsonDoc *doc)
{
    return yyjson_mut_arr(doc);
}

Json *json_string(JsonDoc *doc, const char *text)
{
    return text ? yyjson_mut_strcpy(doc, text) : yyjson_mut_null(doc);
}

Json *json_string_array(JsonDoc *doc, const Strings *strings)
{
    Json *array = json_array(doc);
    for (size_t i = 0; i < strings->count; i++)
        json_add(array, json_string(doc, strings->items[i]));
    return array;
}

void json_put(JsonDoc *doc, Json *object, const char *key, Json *value)
{
    yyjson_mut_obj_add(object, json_string(doc, key), value ? value : yyjson_mut_null(doc));
}

void json_put_str(JsonDoc *doc, Json *object, const char *key, const char *text)
{
    json_put(doc, object, key, json_string(doc, text));
}

void json_put_str_if(JsonDoc *doc, Json *object, const char *key, const char *text)
{
    if (text && *text)
        json_put_str(doc, object, key, text);
}

void json_put_int(JsonDoc *doc, Json *object, const char *key, int64_t number)
{
    json_put(doc, object, key, yyjson_mut_sint(doc, number));
}

void json_put_real(JsonDoc *doc, Json *object, const char *key, double number)
{
    json_put(doc, object, key, yyjson_mut_real(doc, number));
}

void json_put_bool(JsonDoc *doc, Json *object, const char *key, bool truth)
{
    json_put(doc, object, key, yyjson_mut_bool(doc, truth));
}

Json *json_put_object(JsonDoc *doc, Json *object, const char *key)
{
    Json *member = json_object(doc);
    json_put(doc, object, key, member);
    return member;
}

Json *json_put_array(JsonDoc *doc, Json *object, const char *key)
{
    Json *member = json_array(doc);
    json_put(doc, object, key, member);
    return member;
}

void json_set(JsonDoc *doc, Json *object, const char *key, Json *value)
{
    yyjson_mut_obj_put(object, json_string(doc, key), value ? value : yyjson_mut_null(doc));
}

void json_add(Json *array, Json *value)
{
    yyjson_mut_arr_append(array, value);
}

Json *json_add_object(JsonDoc *doc, Json *array)
{
    Json *item = json_object(doc);
    json_add(array, item);
    return item;
}

JsonCursor json_items(const Json *array)
{
    return (JsonCursor){yyjson_mut_arr_get_first((Json *)array),
                        yyjson_mut_arr_size((Json *)array)};
}

JsonCursor json_members(const Json *object)
{
    yyjson_mut_obj_iter members = yyjson_mut_obj_iter_with((Json *)object);
    return (JsonCursor){yyjson_mut_obj_iter_next(&members), yyjson_mut_obj_size((Json *)object)};
}

/* The cursor steps ahead first, so that the loop's body may move the value elsewhere. */
bool json_next_item(JsonCursor *cursor, Json **item)
{
    if (!cursor->left)
        return false;
    cursor->left--;
    *item = cursor->next;
    cursor->next = (*item)->next;
    return true;
}

bool json_next_member(JsonCursor *cursor, const char **key, Json **value)
{
    if (!cursor->left)
        return false;
    cursor->left--;
    *key = cursor->next->uni.str;
    *value = cursor->next->next;
    cursor->next = (*value)->next;
    return true;
}
