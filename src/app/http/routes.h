/* Which endpoint answers a request, and what it must pass first. */
#pragma once

#include "app/http/listener.h"
#include "mcp/mcp.h"

/* Behind /mcp. Fill it in before the listener starts. */
extern McpServer http_mcp_server;

void route_request(Exchange *exchange);
