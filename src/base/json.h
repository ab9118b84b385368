/* JSON values in an arena. Readers accept NULL and any type; builders copy keys and text. */
#pragma once

#include <yyjson.h>

#include "base/error.h"

typedef yyjson_mut_val Json;
typedef yyjson_mut_doc JsonDoc;

enum { NESTING_LIMIT = 512 };

NEVER_NULL JsonDoc *json_doc(Arena *arena);
Arena *json_arena(const JsonDoc *doc);
/* Python and JavaScript write half of a surrogate pair as an escape, which is no character. Turns
 * each into \ufffd, which is as long. False if there was none. */
bool json_mend_surrogates(char *text, size_t length);
/* Takes those, and NaN and Infinity; keeps the digits of numbers past 64 bits. */
MUST_USE Error *json_parse(JsonDoc *doc, const char *text, size_t length, Json **out);
/* Compact, valid UTF-8 whatever the strings hold; NaN and infinities become null. */
NEVER_NULL const char *json_text(Arena *arena, const Json *value);
NEVER_NULL const char *json_pretty(Arena *arena, const Json *value);
/* A deep copy, strings included. A value has one parent, so copy it to use it twice. */
Json *json_copy(JsonDoc *doc, const Json *value);

Json *json_get(const Json *object, const char *key); /* NULL if absent or null */
const char *json_str(const Json *object, const char *key);
int64_t json_int(const Json *object, const char *key, int64_t otherwise);
double json_real(const Json *object, const char *key, double otherwise);
bool json_true(const Json *object, const char *key);
/* The strings of an array; a lone string counts as an array of one. */
Strings json_strings(Arena *arena, const Json *array);
Strings json_keys(Arena *arena, const Json *object);

NEVER_NULL Json *json_object(JsonDoc *doc);
NEVER_NULL Json *json_array(JsonDoc *doc);
NEVER_NULL Json *json_string(JsonDoc *doc, const char *text); /* NULL gives null */
NEVER_NULL Json *json_string_array(JsonDoc *doc, const Strings *strings);

/* These append a member, unchecked for repeats. A NULL value or text gives null. */
void json_put(JsonDoc *doc, Json *object, const char *key, Json *value);
void json_put_str(JsonDoc *doc, Json *object, const char *key, const char *text);
void json_put_str_if(JsonDoc *doc, Json *object, const char *key,
                     const char *text); /* if not empty */
void json_put_int(JsonDoc *doc, Json *object, const char *key, int64_t number);
void json_put_real(JsonDoc *doc, Json *object, const char *key, double number);
void json_put_bool(JsonDoc *doc, Json *object, const char *key, bool truth);
NEVER_NULL Json *json_put_object(JsonDoc *doc, Json *object, const char *key);
NEVER_NULL Json *json_put_array(JsonDoc *doc, Json *object, const char *key);
/* Replaces the member in its place, or appends it. */
void json_set(JsonDoc *doc, Json *object, const char *key, Json *value);
void json_add(Json *array, Json *value);
NEVER_NULL Json *json_add_object(JsonDoc *doc, Json *array);

/* Loops that declare their variables, and do nothing on another type. */
typedef struct {
    Json *next;
    size_t left;
} JsonCursor;
JsonCursor json_items(const Json *array);
JsonCursor json_members(const Json *object);
bool json_next_item(JsonCursor *cursor, Json **item);
bool json_next_member(JsonCursor *cursor, const char **key, Json **value);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
#define EACH_ITEM(item, array)                                                                     \
    for (JsonCursor item##_at = json_items(array); item##_at.left; item##_at.left = 0)             \
        for (Json *item = NULL; json_next_item(&item##_at, &item);)
#define EACH_MEMBER(key, value, object)                                                            \
    for (JsonCursor key##_at = json_members(object); key##_at.left; key##_at.left = 0)             \
        for (const char *key = ""; key; key = NULL)                                                \
            for (Json *value = NULL; json_next_member(&key##_at, &key, &value);)
// NOLINTEND(bugprone-macro-parentheses)
