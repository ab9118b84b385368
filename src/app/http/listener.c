#include "app/http/listener.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "app/http/library.h"
#include "app/http/metrics.h"
#include "base/clock.h"
#include "base/pool.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"

enum {
    MOST_CONNECTIONS = 10000,
    ALL_BODIES_LIMIT = 256 << 20,
    SMALL_BODY = 32 << 10, /* always has room, so that huge uploads keep nobody out */
    UNREAD_EVENTS_LIMIT = 64 << 20,
    STREAM_BLOCK = 16 << 10
};
static const double WATCH_GAP = 0.2, KEEP_ALIVE_GAP = 15;

typedef enum { READING, HANDLING, REPLYING, STREAMING } Stage;

/* An exchange with its wiring. From HANDLING on, the mutex guards all below `exchange`. */
typedef struct {
    Exchange exchange;
    struct MHD_Connection *connection;
    Stage stage;
    int references, status;
    bool suspended, ended;
    atomic_bool gone;
    double started, last_event;
    Strings reply_headers; /* name, value, name, ... */
    Arena output_arena;    /* apart, since any thread adds to it */
    Buf output;
    size_t written;
    PoolTask task;
} Transfer;

/* One socket. */
typedef struct Link {
    int fd;
    double waiting_since; /* for its next whole request */
    Transfer *transfer;   /* the one being answered, or NULL */
    struct Link *previous, *next;
} Link;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Link *links;
static bool refusing; /* requests on connections that are already open, too */
static struct MHD_Daemon *daemon_handle;
static void (*handle)(Exchange *exchange);
static atomic_size_t bytes_in_bodies, unanswered;

static void release(Transfer *transfer)
{
    {
        LOCKED(&mutex);
        if (--transfer->references)
            return;
    }
    Exchange *exchange = &transfer->exchange;
    bytes_in_bodies -= exchange->body.length;
    if (transfer->status)
        metrics_count_request(exchange, transfer->status, clock_steady() - transfer->started);
    arena_release(&transfer->output_arena);
    Arena arena = exchange->arena; /* the transfer lives in it */
    arena_release(&arena);
}

static void wake(Transfer *transfer)
{
    if (transfer->suspended)
        mhd.resume_connection(transfer->connection);
    transfer->suspended = false;
}

static void suspend(Transfer *transfer)
{
    mhd.suspend_connection(transfer->connection);
    transfer->suspended = true;
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return map_get(&exchange->headers, name);
}

void exchange_add_header(Exchange *exchange, const char *name, const char *value)
{
    Transfer *transfer = (Transfer *)exchange;
    PUSH(&transfer->output_arena, &transfer->reply_headers, name);
    PUSH(&transfer->output_arena, &transfer->reply_headers,
         arena_strdup(&transfer->output_arena, value));
}

void exchange_watch(Exchange *exchange, void (*on_hang_up)(Exchange *exchange))
{
    LOCKED(&mutex);
    exchange->on_hang_up = on_hang_up;
}

void exchange_reply(Exchange *exchange, int status, const char *type, const char *body,
                    size_t length)
{
    Transfer *transfer = (Transfer *)exchange;
    if (type)
        exchange_add_header(exchange, "Content-Type", type);
    buf_add(&transfer->output, body, length);
    {
        LOCKED(&mutex);
        transfer->stage = REPLYING;
        transfer->status = status;
        transfer->ended = true;
        wake(transfer);
    }
    release(transfer);
}

void exchange_reply_json(Exchange *exchange, int status, const char *json)
{
    exchange_reply(exchange, status, "application/json", json, strlen(json));
}

static void add_to_stream(Transfer *transfer, const char *data)
{
    if (transfer->stage != STREAMING) {
        exchange_add_header(&transfer->exchange, "Content-Type", "text/event-stream");
        exchange_add_header(&transfer->exchange, "X-Accel-Buffering", "no");
        transfer->stage = STREAMING;
        transfer->status = 200;
    }
    transfer->gone |= transfer->output.length > UNREAD_EVENTS_LIMIT;
    if (!transfer->gone) {
        buf_puts(&transfer->output, data ? "event: message\ndata: " : ":");
        buf_puts(&transfer->output, data ? data : "");
        buf_puts(&transfer->output, "\n\n");
    }
    transfer->last_event = clock_steady();
    wake(transfer);
}

void exchange_send_event(Exchange *exchange, const char *data)
{
    LOCKED(&mutex);
    add_to_stream((Transfer *)exchange, data);
}

bool exchange_is_streaming(Exchange *exchange)
{
    LOCKED(&mutex);
    return ((Transfer *)exchange)->stage == STREAMING;
}

void exchange_end_stream(Exchange *exchange)
{
    Transfer *transfer = (Transfer *)exchange;
    {
        LOCKED(&mutex);
        transfer->ended = true;
        wake(transfer);
    }
    release(transfer);
}

static ssize_t read_stream(void *context, uint64_t position, char *into, size_t room)
{
    Transfer *transfer = context;
    (void)position;
    LOCKED(&mutex);
    size_t length = transfer->output.length - transfer->written;
    if (!length && transfer->ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!length) {
        buf_cut(&transfer->output, 0);
        transfer->written = 0;
        suspend(transfer);
        return 0;
    }
    length = length < room ? length : room;
    memcpy(into, transfer->output.data + transfer->written, length);
    transfer->written += length;
    return (ssize_t)length;
}

static enum MHD_Result respond(Transfer *transfer)
{
    struct MHD_Response *response;
    {
        LOCKED(&mutex);
        response =
            transfer->stage == STREAMING
                ? mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream,
                                                    transfer, NULL)
                : mhd.create_response_from_buffer(transfer->output.length, transfer->output.data,
                                                  MHD_RESPMEM_PERSISTENT);
    }
    for (size_t i = 0; i < transfer->reply_headers.count; i += 2)
        mhd.add_response_header(response, transfer->reply_headers.items[i],
                                transfer->reply_headers.items[i + 1]);
    enum MHD_Result queued =
        mhd.queue_response(transfer->connection, (unsigned)transfer->status, response);
    mhd.destroy_response(response);
    return queued;
}

static enum MHD_Result copy_value(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    Exchange *exchange = context;
    Arena *arena = &exchange->arena;
    name = kind == MHD_HEADER_KIND ? text_lower(arena, name) : arena_strdup(arena, name);
    void **place = map_place(arena, kind == MHD_HEADER_KIND ? &exchange->headers : &exchange->query,
                             name, strlen(name));
    char *trimmed = text_trim(arena, value ? value : "");
    *place = *place ? arena_printf(arena, "%s, %s", (char *)*place, trimmed) : trimmed;
    return MHD_YES;
}

static Transfer *transfer_new(struct MHD_Connection *connection, const char *method,
                              const char *path)
{
    Arena first = {0};
    Transfer *transfer = NEW(&first, Transfer);
    *transfer = (Transfer){.exchange.arena = first,
                           .connection = connection,
                           .references = 1,
                           .started = clock_steady()};
    transfer->output.arena = &transfer->output_arena;
    Exchange *exchange = &transfer->exchange;
    Arena *arena = exchange->body.arena = &exchange->arena;
    exchange->call = call_new(arena, DOOR_HTTP);
    exchange->call.cancelled = &transfer->gone;
    exchange->method = arena_strdup(arena, method);
    exchange->path = arena_strdup(arena, path);
    exchange->route = "other";
    exchange->address = address_text(
        arena, mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        NULL);
    mhd.get_connection_values(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, copy_value,
                              exchange);
    return transfer;
}

static enum MHD_Result refuse_body(Transfer *transfer)
{
    transfer->stage = REPLYING;
    transfer->status = MHD_HTTP_CONTENT_TOO_LARGE;
    exchange_add_header(&transfer->exchange, "Content-Type", "application/json");
    buf_printf(&transfer->output,
               "{\"error\":{\"code\":\"limit_exceeded\",\"message\":\"a request may be at most %d "
               "MiB\",\"detail\":{}}}",
               BODY_LIMIT >> 20);
    return respond(transfer);
}

/* The library cannot reply in the middle of a body, so one that runs over is read and dropped. */
static enum MHD_Result take_body(Transfer *transfer, const char *bytes, size_t *length)
{
    Buf *body = &transfer->exchange.body;
    if (body->length + *length > SMALL_BODY && bytes_in_bodies + *length > ALL_BODIES_LIMIT)
        return MHD_NO;
    if (body->length <= BODY_LIMIT) {
        buf_add(body, bytes, *length);
        bytes_in_bodies += *length;
    }
    *length = 0;
    return MHD_YES;
}

static void run_handler(void *exchange)
{
    handle(exchange);
}

static Link *link_of(struct MHD_Connection *connection)
{
    return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *length, void **context)
{
    (void)unused;
    (void)version;
    Transfer *transfer = *context;
    if (!transfer) {
        *context = transfer = transfer_new(connection, method, path);
        const char *announced = exchange_header(&transfer->exchange, "content-length");
        return announced && strtoull(announced, NULL, 10) > BODY_LIMIT ? refuse_body(transfer)
                                                                       : MHD_YES;
    }
    if (*length)
        return take_body(transfer, bytes, length);
    if (transfer->task.run)
        return respond(transfer);
    if (transfer->exchange.body.length > BODY_LIMIT)
        return refuse_body(transfer);
    {
        LOCKED(&mutex);
        if (refusing)
            return MHD_NO;
        unanswered++;
        transfer->stage = HANDLING;
        transfer->references++;
        link_of(connection)->transfer = transfer;
        suspend(transfer);
    }
    transfer->task = (PoolTask){run_handler, transfer};
    pool_submit(&transfer->task);
    return MHD_YES;
}

static void tell_hang_up(void *context)
{
    Transfer *transfer = context;
    void (*on_hang_up)(Exchange *);
    {
        LOCKED(&mutex);
        on_hang_up = transfer->ended ? NULL : transfer->exchange.on_hang_up;
    }
    if (on_hang_up)
        on_hang_up(&transfer->exchange);
    release(transfer);
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **context,
                         enum MHD_RequestTerminationCode how)
{
    (void)unused;
    (void)how;
    Transfer *transfer = *context;
    if (!transfer)
        return;
    {
        LOCKED(&mutex);
        Link *link = link_of(connection);
        link->transfer = NULL;
        link->waiting_since = clock_steady();
        transfer->gone = true;
    }
    unanswered -= transfer->task.run != NULL;
    tell_hang_up(transfer);
}

static void on_socket(void *unused, struct MHD_Connection *connection, void **context,
                      enum MHD_ConnectionNotificationCode event)
{
    (void)unused;
    LOCKED(&mutex);
    Link *link = *context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        if (!(*context = link = malloc(sizeof *link)))
            bug("out of memory");
        *link = (Link){
            mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
            clock_steady(), .next = links};
        if (links)
            links->previous = link;
        links = link;
    } else {
        *(link->previous ? &link->previous->next : &links) = link->next;
        if (link->next)
            link->next->previous = link->previous;
        free(link);
    }
    metrics_count_connection(event == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1);
}

typedef VEC(Transfer *) Transfers;

/* Gives the transfers whose client has gone, each with a reference. */
static Transfers look_over_links(Arena *arena, double patience)
{
    Transfers abandoned = {0};
    double now = clock_steady();
    LOCKED(&mutex);
    for (Link *link = links; link; link = link->next) {
        Transfer *transfer = link->transfer;
        if (!transfer && now - link->waiting_since > patience)
            shutdown(link->fd, SHUT_RDWR);
        if (!transfer || transfer->ended)
            continue;
        transfer->gone |= poll(&(struct pollfd){link->fd, POLLRDHUP, 0}, 1, 0) > 0;
        if (transfer->gone) {
            transfer->references++;
            PUSH(arena, &abandoned, transfer);
        } else if (transfer->stage == STREAMING && now - transfer->last_event > KEEP_ALIVE_GAP) {
            add_to_stream(transfer, NULL);
        }
    }
    return abandoned;
}

static void *watch(void *unused)
{
    for (double patience = (double)setting_int("request_timeout");; clock_sleep(WATCH_GAP)) {
        AUTO(arena_release) Arena scratch = {0};
        Transfers abandoned = look_over_links(&scratch, patience);
        for (size_t i = 0; i < abandoned.count; i++)
            tell_hang_up(abandoned.items[i]);
    }
    return unused;
}

Error *listener_start(Arena *arena, const ListenPlan *plan, const char **url)
{
    int fd;
    const char *bound;
    TRY(microhttpd_load(arena));
    TRY(listen_at(arena, plan->address, &fd, &bound));
    handle = plan->handle;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)plan->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)plan->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END}};
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (plan->key ? MHD_USE_TLS : 0);
    daemon_handle = mhd.start_daemon(
        flags, 0, NULL, NULL, on_request, NULL, MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)setting_int("request_timeout"), MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_socket, NULL, MHD_OPTION_ARRAY,
        plan->key ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (!daemon_handle)
        return hint(fail(arena, ERR_CONFIG, "cannot serve at %s", plan->address),
                    plan->key
                        ? "Check that the certificate and its key are PEM and belong together."
                        : NULL);
    pthread_detach(thread_start(watch, NULL));
    *url = arena_printf(arena, "%s://%s", plan->key ? "https" : "http", bound);
    return NULL;
}

void listener_refuse_new(void)
{
    shutdown(mhd.quiesce_daemon(daemon_handle), SHUT_RDWR);
    LOCKED(&mutex);
    refusing = true;
}

bool listener_drain(double seconds)
{
    double deadline = clock_steady() + seconds;
    while (unanswered && clock_steady() < deadline)
        clock_sleep(0.01);
    return !unanswered;
}
