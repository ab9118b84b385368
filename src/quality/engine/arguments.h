/* The members of configs and targets. A name has one shape wherever it appears. */
#pragma once

#include "base/json.h"

/* `names` has spaces between them, and ? after each that is optional. Null counts as absent, except
 * that a required member marked ! may be null. `owner` is named in errors. */
MUST_USE Error *arguments_check(Arena *arena, const char *owner, const Json *object,
                                const char *names);
/* The same as JSON Schema, for forms, without the members that change nothing. */
Json *arguments_schema(JsonDoc *doc, const char *names);
/* The columns that a checked config names, in the order of `names`. */
Strings arguments_columns(Arena *arena, const Json *config, const char *names);
/* Of whichever of two members the config has. */
Strings config_strings(Arena *arena, const Json *config, const char *one, const char *list);

const char *json_as_text(const Json *value); /* NULL unless it is a string */
bool json_is_number(const Json *value);
Json *json_at(const Json *array, size_t index);
size_t json_count(const Json *array);
const char *scalar_text(Arena *arena, const Json *value); /* a string itself; else as JSON */
Json *number_or_null(JsonDoc *doc, double number);
