#include "app/http/rate_limit.h"

#include <arpa/inet.h>
#include <string.h>

#include "app/http/replies.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"

enum { WINDOW_SECONDS = 60, MOST_COUNTERS = 500000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static Map counters;
static double window_start;

/* The /24 or /64 of the client, as the nearest untrusted hop saw it. */
static const char *network_of(Exchange *exchange)
{
    const char *address = exchange->address,
               *forwarded = exchange_header(exchange, "x-forwarded-for");
    size_t trusted = (size_t)setting_int("trusted_proxies");
    Strings hops = text_split(&exchange->arena, forwarded ? forwarded : "", ", ");
    if (trusted && hops.count >= trusted)
        address = hops.items[hops.count - trusted];
    struct in6_addr six;
    struct in_addr four;
    if (inet_pton(AF_INET6, address, &six) == 1)
        return IN6_IS_ADDR_V4MAPPED(&six) ? hex_encode(&exchange->arena, six.s6_addr + 12, 3)
                                          : hex_encode(&exchange->arena, &six, 8);
    address = arena_strndup(&exchange->arena, address,
                            strcspn(address, ":")); /* some proxies add a port */
    return inet_pton(AF_INET, address, &four) == 1 ? hex_encode(&exchange->arena, &four, 3)
                                                   : "unknown";
}

/* 0 if within the limit, else the seconds until the next window. */
static int count_request(const char *key, int limit)
{
    LOCKED(&mutex);
    double now = clock_steady();
    if (now - window_start >= WINDOW_SECONDS || counters.count >= MOST_COUNTERS) {
        arena_release(&memory);
        counters = (Map){0};
        window_start = now;
    }
    int *count = map_get(&counters, key);
    if (!count)
        map_put(&memory, &counters, arena_strdup(&memory, key), count = NEW(&memory, int));
    return ++*count <= limit ? 0 : (int)(window_start + WINDOW_SECONDS - now) + 1;
}

static bool within(Exchange *exchange, const char *kind, const char *who, int limit)
{
    Arena *arena = &exchange->arena;
    int wait = count_request(arena_printf(arena, "%.40s %s", kind, who), limit);
    if (!wait)
        return true;
    exchange_add_header(exchange, "Retry-After", arena_printf(arena, "%d", wait));
    exchange_add_header(exchange, "X-RateLimit-Limit", arena_printf(arena, "%d", limit));
    exchange_add_header(exchange, "X-RateLimit-Remaining", "0");
    Error *error =
        labelled(fail(arena, ERR_LIMIT, "more than %d requests a minute", limit), "rate_limited");
    error->detail = json_object(exchange->call.doc);
    json_put_int(exchange->call.doc, error->detail, "retry_after_seconds", wait);
    reply_error_as(exchange, 429, error);
    return false;
}

bool rate_admitted(Exchange *exchange, RateClass class, const char *credential)
{
    if (class == RATE_FREE || !setting_bool("rate_limit"))
        return true;
    const char *network = network_of(exchange);
    if (class == RATE_WEBHOOK)
        return within(exchange, "/webhooks", network, 240) &&
               within(exchange, path_name(exchange->path), network, 120);
    if (class == RATE_SIGN_IN)
        return within(exchange, "/sign-in", network, 10);
    if (!credential)
        return within(exchange, "/anonymous", network, 120);
    return within(exchange, "/credential",
                  sha256_hex(&exchange->arena, credential, strlen(credential)), 300) &&
           within(exchange, "/credentials", network, 1200);
}
