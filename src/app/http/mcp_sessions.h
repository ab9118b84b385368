/* Legacy MCP sessions over HTTP. */
#pragma once

#include "app/http/listener.h"
#include "mcp/mcp.h"

/* The id for what a handshake settled. */
const char *session_id_for(Arena *arena, const McpSession *greeted, const struct Caller *caller);
/* NULL if the id is forged, ended or another user's. The session lasts as long as the exchange. */
McpSession *session_find(Exchange *exchange, McpServer *server, const char *id);
/* Makes the exchange the session's stream, in place of any earlier one. */
void session_stream_to(McpSession *session, Exchange *exchange);
void session_end(McpSession *session);
void sessions_end_streams(void);
