#include "app/http/mcp_sessions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/caller.h"
#include "base/crypto.h"
#include "base/text.h"
#include "base/thread.h"

enum { NONCE_BYTES = 16, FACTS_LENGTH = 2 + 2 * NONCE_BYTES, MOST_REMEMBERED = 4096 };

typedef struct {
    McpSession mcp;
    char facts[FACTS_LENGTH + 1]; /* the revision's digit, the abilities' digit, the nonce */
    atomic_int users;
    atomic_bool ended;
    uint64_t last_use;
    Exchange *stream;
} Session;

/* The protocol's mutex is taken after the table's, and before the streams'. */
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER,
                       stream_mutex = PTHREAD_MUTEX_INITIALIZER;
static Session *remembered[MOST_REMEMBERED];
static size_t count;
static uint64_t uses;

static const char *signed_id(Arena *arena, const McpServer *server, const char *facts,
                             const struct Caller *caller)
{
    const char *text = arena_printf(arena, "session %s %s", facts, caller_id(caller));
    unsigned char mac[SHA256_BYTES];
    hmac_sha256(server->signing_key, strlen(server->signing_key), text, strlen(text), mac);
    return arena_printf(arena, "%s%s", facts, hex_encode(arena, mac, NONCE_BYTES));
}

const char *session_id_for(Arena *arena, const McpSession *greeted, const struct Caller *caller)
{
    unsigned char nonce[NONCE_BYTES];
    random_bytes(nonce, sizeof nonce);
    const char *facts = arena_printf(arena, "%d%u%s", (int)greeted->revision, greeted->abilities,
                                     hex_encode(arena, nonce, sizeof nonce));
    return signed_id(arena, greeted->server, facts, caller);
}

static void send_on_stream(void *context, const char *message)
{
    Session *session = context;
    LOCKED(&stream_mutex);
    if (session->stream)
        exchange_send_event(session->stream, message);
}

/* The place of the session that has been idle longest, now free; NULL if all are in use. */
static Session **forget_one(void)
{
    Session **oldest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!remembered[i]->users && (!oldest || remembered[i]->last_use < (*oldest)->last_use))
            oldest = &remembered[i];
    if (oldest) {
        mcp_session_close(&(*oldest)->mcp);
        free(*oldest);
    }
    return oldest;
}

static Session *remember(McpServer *server, const char *facts)
{
    for (size_t i = 0; i < count; i++)
        if (text_is(remembered[i]->facts, facts))
            return remembered[i];
    Session **place = count < MOST_REMEMBERED ? &remembered[count++] : forget_one();
    if (!place)
        return NULL;
    Session *session = *place = calloc(1, sizeof *session);
    if (!session)
        bug("out of memory");
    mcp_session_open(&session->mcp, server, (McpChannel){send_on_stream, NULL, session});
    session->mcp.revision = (Revision)(facts[0] - '0');
    session->mcp.abilities = (unsigned)(facts[1] - '0');
    snprintf(session->facts, sizeof session->facts, "%s", facts);
    return session;
}

static void leave(void *session)
{
    ((Session *)session)->users--;
}

McpSession *session_find(Exchange *exchange, McpServer *server, const char *id)
{
    const char *facts = arena_strndup(&exchange->arena, id, strnlen(id, FACTS_LENGTH));
    if (!secrets_equal(id, signed_id(&exchange->arena, server, facts, exchange->call.caller)))
        return NULL;
    LOCKED(&table_mutex);
    Session *session = remember(server, facts);
    if (!session || session->ended)
        return NULL;
    session->last_use = ++uses;
    session->users++;
    arena_defer(&exchange->arena, leave, session);
    return &session->mcp;
}

/* If `only` is set, nothing happens unless that is the present stream. */
static void replace_stream(Session *session, Exchange *next, const Exchange *only)
{
    LOCKED(&stream_mutex);
    if (only && session->stream != only)
        return;
    if (session->stream)
        exchange_end_stream(session->stream);
    session->stream = next;
    if (next)
        exchange_send_event(next, NULL);
}

static void drop_stream(Exchange *exchange)
{
    replace_stream(exchange->context, NULL, exchange);
}

void session_stream_to(McpSession *session, Exchange *exchange)
{
    exchange->context = session;
    exchange_watch(exchange, drop_stream);
    replace_stream((Session *)session, exchange, NULL);
}

void session_end(McpSession *session)
{
    ((Session *)session)->ended = true;
    replace_stream((Session *)session, NULL, NULL);
}

void sessions_end_streams(void)
{
    LOCKED(&table_mutex);
    for (size_t i = 0; i < count; i++)
        replace_stream(remembered[i], NULL, NULL);
}
