/* The part of JSON Schema that declarations use; README.md lists its keywords. */
#pragma once

#include "base/json.h"

/* Checks arguments, converting loose spellings and filling in defaults in place. */
MUST_USE Error *schema_check_input(JsonDoc *doc, const Json *schema, Json *arguments);
/* Checks a result as it stands. */
MUST_USE Error *schema_check_output(JsonDoc *doc, const Json *schema, Json *result);
/* A copy with only the keywords that every MCP client accepts. */
Json *schema_for_clients(JsonDoc *doc, const Json *schema);
