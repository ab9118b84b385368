/* What only a handler that is called over MCP can do. */
#pragma once

#include "base/call.h"

/* The client's answer to `method` (elicitation/create, sampling/createMessage or roots/list), or
 * NULL if it is still to be asked. Ask before any side effect, then TRY(mcp_answers_ready(call)):
 * the handler is run again once the answers are in, in either era. */
const Json *mcp_ask(Call *call, const char *key, const char *method, Json *params);
MUST_USE Error *mcp_answers_ready(Call *call);
bool mcp_can_ask(Call *call, const char *method);

/* A tool's or a prompt's content blocks, or a resource's base64 blob, in place of text. */
void mcp_set_content(Call *call, Json *content);
