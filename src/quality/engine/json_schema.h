/* JSON Schema for the cells of a column. A keyword that is not known is refused, never ignored. */
#pragma once

#include "base/json.h"

typedef struct JsonSchema JsonSchema;

MUST_USE Error *json_schema_compile(Arena *arena, const Json *schema, JsonSchema **out);
/* False also for text that is not JSON. */
bool json_schema_accepts(JsonSchema *schema, Arena *scratch, const char *text);
