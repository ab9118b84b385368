/* The protocol's methods, and what they share. Private to this folder. */
#pragma once

#include "mcp/request.h"

Method initialize, discover, ping, set_log_level;
Method list_tools, call_tool;
Method list_resources, list_resource_templates, read_resource;
Method list_prompts, get_prompt, complete;
Method subscribe, unsubscribe;
Method get_task, update_task, cancel_task;

/* Keeps the request open, unless it returns an error. */
MUST_USE Error *listen_open(Request *request);

/* Runs the handler that is bound to the call, and asks the client for what it needs. `*deferred` is
 * set if that is the reply. */
MUST_USE Error *call_with_input(Request *request, Json **out, Json **deferred);
/* Hands a legacy client's response to the request that waits for it. */
void input_received(const McpSession *session, const Json *response, Arena *scratch);
unsigned abilities_in(const Json *capabilities);
const Json *client_capabilities(const Request *request); /* of a modern request */
MUST_USE NEVER_NULL Error *missing_capability(Request *request, Json *required);

/* The text is not copied. */
void add_text(JsonDoc *doc, Json *content, const char *text);
/* A tools/call result from a handler's outcome. */
Json *tool_reply(Request *request, Json *answer, const Error *error);
/* The task for a result that names a job still running, if the client takes tasks; else NULL. */
Json *task_for(Request *request, const Json *answer);

/* Settles the request's revision, and checks its metadata and headers. */
MUST_USE Error *read_era(Request *request, const McpHeaders *headers);

extern const char *const revision_names[MCP_2026_07_28 + 1];
Json *server_info(JsonDoc *doc);
MUST_USE Error *log_level_named(Request *request, const Json *name, LogLevel *out);

enum { TTL_FIXED_MS = 300000, TTL_PROJECT_MS = 0 };
void put_cache_hints(Request *request, Json *result, int ttl_ms);
/* The result that holds the page of `list` which the request's cursor names. */
MUST_USE Error *listing(Request *request, const char *key, Json *list, int ttl_ms, Json **result);
/* Copies those members that the declaration has; the list ends with NULL. */
Json *add_declared_entry(JsonDoc *doc, Json *list, const Tool *tool, const char *const *keys);
