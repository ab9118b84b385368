/* What a transport needs of the protocol. */
#pragma once

#include "registry/catalog.h"

enum { MCP_MESSAGE_LIMIT = 4 << 20 };

typedef enum {
    MCP_2024_11_05,
    MCP_2025_03_26,
    MCP_2025_06_18,
    MCP_2025_11_25,
    MCP_2026_07_28
} Revision;

typedef enum {
    RPC_PARSE = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL = -32603,
    RPC_NO_RESOURCE = -32002,
    RPC_UNSUPPORTED_VERSION = -32022,
} RpcCode;

/* Where the answer to one message goes. Both functions may be called on any thread. */
typedef struct {
    void (*send)(void *context, const char *message);
    /* Called once, last. The reply is NULL for a notification or a cancelled request. */
    void (*finish)(void *context, const char *reply);
    void *context;
} McpChannel;

typedef struct {
    Door door;
    const Catalog *(*catalog)(Door door);
    const char *instructions;
    void (*client_stays)(Door door); /* run on the pool after the first request that is no probe */
    atomic_bool started;
} McpServer;

/* What a legacy handshake settles, and the scope of request ids. */
typedef struct McpSession {
    McpServer *server;
    McpChannel stream; /* for notifications that belong to no request */
    Revision revision;
    LogLevel log_level;
    Arena arena;
    Strings subscribed;
    struct McpSession *next;
} McpSession;

void mcp_session_open(McpSession *session, McpServer *server, McpChannel stream);
/* Ends its subscriptions. Its other requests go on, and it must outlive them. */
void mcp_session_close(McpSession *session);

void mcp_receive(McpSession *session, McpChannel channel, const char *text, size_t length);
/* Answers a message that was too long to keep. */
void mcp_refuse_oversize(McpSession *session, McpChannel channel);
