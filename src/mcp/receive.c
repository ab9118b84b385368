#include "base/buf.h"
#include "base/text.h"
#include "mcp/methods.h"

enum { MOST_BATCHED = 100 }; /* a batch counts once against a rate limit */
enum { LEGACY = 1, MODERN = 2, BOTH = LEGACY | MODERN };

static const struct {
    const char *name;
    Method *run; /* NULL for the one that stays open */
    int eras;
    bool blocks;
} methods[] = {
    {"tools/call", call_tool, BOTH, true},
    {"initialize", initialize, LEGACY, false},
    {"ping", ping, LEGACY, false},
    {"logging/setLevel", set_log_level, LEGACY, false},
    {"server/discover", discover, MODERN, false},
    {"tools/list", list_tools, BOTH, true},
    {"resources/list", list_resources, BOTH, true},
    {"resources/templates/list", list_resource_templates, BOTH, true},
    {"resources/read", read_resource, BOTH, true},
    {"resources/subscribe", subscribe, LEGACY, false},
    {"resources/unsubscribe", unsubscribe, LEGACY, false},
    {"subscriptions/listen", NULL, MODERN, false},
    {"prompts/list", list_prompts, BOTH, true},
    {"prompts/get", get_prompt, BOTH, true},
    {"completion/complete", complete, BOTH, true},
    {"tasks/get", get_task, MODERN, true},
    {"tasks/update", update_task, MODERN, true},
    {"tasks/cancel", cancel_task, MODERN, true},
};

static void run_request(void *context)
{
    Request *request = context;
    Json *result = NULL;
    Error *error = call_check_cancelled(&request->call);
    error = error ? error : request->run(request, &result);
    request_finish(request, result, error);
}

static void start_server(void *context)
{
    McpServer *server = context;
    server->client_stays(server->door);
}

/* A client may send server/discover to a process that it then throws away. */
static void note_client_stays(McpServer *server)
{
    static PoolTask task;
    if (server->client_stays && !atomic_exchange(&server->started, true)) {
        task = (PoolTask){start_server, server};
        pool_submit(&task);
    }
}

/* On success the request has been finished, or will be. */
static Error *dispatch(Request *request, const McpMessage *source)
{
    TRY(read_era(request, source->headers));
    size_t at = 0;
    while (at < COUNT_OF(methods) && !text_is(methods[at].name, request->method))
        at++;
    if (at == COUNT_OF(methods) || !(methods[at].eras & (is_modern(request) ? MODERN : LEGACY)))
        return rpc_fail(request, RPC_NO_METHOD, "Method not found: %s", request->method);
    McpServer *server = request->session->server;
    request->run = methods[at].run;
    if (!request->run) {
        TRY(listen_open(request));
    } else {
        request_enter(request);
        request->task = (PoolTask){run_request, request};
        if (methods[at].blocks && !source->may_block)
            pool_submit(&request->task);
        else
            run_request(request);
    }
    if (methods[at].run != discover)
        note_client_stays(server);
    return NULL;
}

static Error *accept_message(Request *request, const McpMessage *source, Json *message,
                             bool batched)
{
    request->call.caller = source->caller;
    Json *id = yyjson_mut_obj_get(message, "id");
    request->id = yyjson_mut_is_str(id) || yyjson_mut_is_int(id) ? id : NULL;
    request->method = json_str(message, "method");
    request->params = json_get(message, "params");
    bool is_response =
        !request->method && (yyjson_mut_obj_get(message, "result") || json_get(message, "error"));
    if (is_response || (request->method && !id)) {
        if (text_is(request->method, "notifications/cancelled"))
            request_cancel(request->session, json_get(request->params, "requestId"));
        if (is_response)
            input_received(request->session, message, &request->arena);
        request_finish(request, NULL, NULL);
        return NULL;
    }
    if (!text_is(json_str(message, "jsonrpc"), "2.0") || !request->method || !request->id)
        return rpc_fail(request, RPC_INVALID_REQUEST,
                        "Invalid request: it needs jsonrpc \"2.0\", a method, and an id that is a "
                        "string or an integer");
    if (request->params && !yyjson_mut_is_obj(request->params))
        return rpc_fail(request, RPC_INVALID_REQUEST, "Invalid request: params must be an object");
    if (batched && text_is(request->method, "initialize"))
        return rpc_fail(request, RPC_INVALID_REQUEST,
                        "Invalid request: initialize cannot be in a batch");
    return dispatch(request, source);
}

/* Gathers the replies of its parts, and lives in the arena of the request that carried them. */
typedef struct {
    Request *whole;
    pthread_mutex_t mutex;
    Buf replies;
    size_t unfinished;
} Batch;

static void batch_send(void *context, const char *message)
{
    McpChannel channel = ((Batch *)context)->whole->channel;
    channel.send(channel.context, message);
}

static void finish_nothing(void *context, const char *reply, int http_status)
{
    (void)http_status;
    (void)context;
    (void)reply;
}

static void batch_finish(void *context, const char *reply, int http_status)
{
    (void)http_status;
    Batch *batch = context;
    {
        LOCKED(&batch->mutex);
        if (reply)
            buf_printf(&batch->replies, "%c%s", batch->replies.length ? ',' : '[', reply);
        if (--batch->unfinished)
            return;
    }
    McpChannel *channel = &batch->whole->channel;
    if (batch->replies.length)
        buf_putc(&batch->replies, ']');
    channel->finish(channel->context, batch->replies.data, 200);
    channel->finish = finish_nothing;
    request_finish(batch->whole, NULL, NULL);
}

static Error *accept_batch(Request *whole, McpMessage source, const Json *messages)
{
    size_t count = yyjson_mut_arr_size((Json *)messages);
    const char *version = source.headers ? source.headers->version : NULL;
    if (whole->revision != MCP_2025_03_26 || !count ||
        (version && !text_is(version, revision_names[MCP_2025_03_26])))
        return rpc_fail(whole, RPC_INVALID_REQUEST,
                        "Invalid request: a batch needs revision 2025-03-26 and a message");
    if (count > MOST_BATCHED)
        return rpc_fail(whole, RPC_INVALID_REQUEST,
                        "Invalid request: a batch holds at most %d messages", MOST_BATCHED);
    Batch *batch = NEW(&whole->arena, Batch);
    *batch = (Batch){whole, PTHREAD_MUTEX_INITIALIZER, {.arena = &whole->arena}, count + 1};
    source.may_block = false; /* the parts run side by side */
    EACH_ITEM (message, messages) {
        Request *part = request_new(whole->session, (McpChannel){batch_send, batch_finish, batch});
        Error *error = accept_message(part, &source, json_copy(part->call.doc, message), true);
        if (error)
            request_finish(part, NULL, error);
    }
    batch_finish(batch, NULL, 200);
    return NULL;
}

void mcp_receive(McpSession *session, const McpMessage *source)
{
    Request *request = request_new(session, source->channel);
    Json *message = NULL;
    Error *error = json_parse(request->call.doc, source->text, source->length, &message);
    if (error)
        error = rpc_fail(request, RPC_PARSE, "Parse error: %s", error->message);
    else if (yyjson_mut_is_arr(message))
        error = accept_batch(request, *source, message);
    else
        error = accept_message(request, source, message, false);
    if (error)
        request_finish(request, NULL, error);
}

void mcp_refuse_oversize(McpSession *session, McpChannel channel)
{
    Request *request = request_new(session, channel);
    request_finish(request, NULL,
                   rpc_fail(request, RPC_INVALID_REQUEST,
                            "Invalid request: a message may be at most %d MiB",
                            MCP_MESSAGE_LIMIT >> 20));
}
