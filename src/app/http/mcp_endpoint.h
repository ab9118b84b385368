/* Streamable HTTP, for a caller who has been admitted. */
#pragma once

#include "app/http/listener.h"
#include "mcp/mcp.h"

void serve_mcp(Exchange *exchange, McpServer *server);
/* Ends the streams that would otherwise stay open for ever. */
void mcp_endpoint_stop(void);
