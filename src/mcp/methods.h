/* The protocol's methods, and what they share. Private to this folder. */
#pragma once

#include "mcp/request.h"

Method initialize, discover, ping, set_log_level;
Method list_tools, call_tool;
Method list_resources, list_resource_templates, read_resource;
Method list_prompts, get_prompt, complete;
Method subscribe, unsubscribe;

/* Keeps the request open, unless it returns an error. */
MUST_USE Error *listen_open(Request *request);

extern const char *const revision_names[MCP_2026_07_28 + 1];
Json *server_info(JsonDoc *doc);
MUST_USE Error *log_level_named(Request *request, const Json *name, LogLevel *out);

enum { TTL_FIXED_MS = 300000, TTL_PROJECT_MS = 0 };
void put_cache_hints(Request *request, Json *result, int ttl_ms);
/* The result that holds the page of `list` which the request's cursor names. */
MUST_USE Error *listing(Request *request, const char *key, Json *list, int ttl_ms, Json **result);
/* Copies those members that the declaration has; the list ends with NULL. */
Json *add_declared_entry(JsonDoc *doc, Json *list, const Tool *tool, const char *const *keys);
