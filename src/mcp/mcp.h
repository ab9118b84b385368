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

/* MCP_2026_07_28 for whatever is no legacy date. */
Revision mcp_revision_named(const char *name);

typedef enum {
    RPC_PARSE = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL = -32603,
    RPC_NO_RESOURCE = -32002,
    RPC_HEADER_MISMATCH = -32020,
    RPC_MISSING_CAPABILITY = -32021,
    RPC_UNSUPPORTED_VERSION = -32022,
} RpcCode;

/* Where the answer to one message goes. Both functions may be called on any thread. */
typedef struct {
    void (*send)(void *context, const char *message);
    /* Called once, last. The reply is NULL for a notification or a cancelled request. */
    void (*finish)(void *context, const char *reply, int http_status);
    void *context;
} McpChannel;

typedef struct {
    Door door;
    const Catalog *(*catalog)(Door door);
    const char *instructions;
    const char *signing_key;         /* for the state that a client hands back; stdio needs none */
    void (*client_stays)(Door door); /* run on the pool after the first request that is no probe */
    atomic_bool started;
} McpServer;

/* What a client can be asked for. */
enum { CAN_ELICIT = 1, CAN_SAMPLE = 2, CAN_LIST_ROOTS = 4 };

/* What a legacy handshake settles, and the scope of request ids. */
typedef struct McpSession {
    McpServer *server;
    McpChannel stream; /* for notifications that belong to no request */
    Revision revision;
    unsigned abilities;
    bool greeted; /* by `initialize` */
    LogLevel log_level;
    Arena arena;
    Strings subscribed;
    const char *subscriber; /* a user's id */
    struct McpSession *previous, *next;
} McpSession;

/* Without a stream it takes no subscriptions, and needs no closing. */
void mcp_session_open(McpSession *session, McpServer *server, McpChannel stream);
/* It must outlive its requests. */
void mcp_session_close(McpSession *session);

/* The values of an HTTP request's MCP headers; each may be NULL. */
typedef struct {
    const char *version, *method, *name;
} McpHeaders;

typedef struct {
    const char *text;
    size_t length;
    McpChannel channel;
    const struct Caller *caller; /* must last until the channel is finished */
    const McpHeaders *headers;   /* NULL on stdio */
    bool may_block;              /* this thread is the pool's, so the work can stay on it */
} McpMessage;

void mcp_receive(McpSession *session, const McpMessage *source);
/* The client has gone: cancels the modern requests whose channel has this context. */
void mcp_hang_up(const void *context);
/* Answers every open subscriptions/listen, for the way out. */
void mcp_end_subscriptions(void);
/* Answers a message that was too long to keep. */
void mcp_refuse_oversize(McpSession *session, McpChannel channel);
