#include "app/http/origin.h"

#include <string.h>

#include "app/http/replies.h"
#include "base/first.h"
#include "base/setting.h"
#include "base/text.h"

static Strings hosts, other_origins;
static const char *public_url, *scheme;

static const char *without_port(Arena *arena, const char *authority)
{
    size_t length = *authority == '[' ? strcspn(authority, "]") + (strchr(authority, ']') != NULL)
                                      : strcspn(authority, ":");
    const char *port = authority + length;
    if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")]))
        return NULL;
    return text_lower(arena, arena_strndup(arena, authority, length));
}

Error *origins_configure(Arena *arena, bool with_tls)
{
    scheme = with_tls ? "https" : "http";
    const char *names =
        arena_printf(arena, "localhost,127.0.0.1,[::1],%s", FIRST_OF(setting("allowed_hosts"), ""));
    hosts = text_split(arena, text_lower(arena, names), ", ");
    other_origins = setting_list(arena, "allowed_origins");
    if (!setting("public_url"))
        return NULL;
    Strings parts = text_split(arena, text_lower(arena, setting("public_url")), "/");
    const char *host = parts.count == 2 ? without_port(arena, parts.items[1]) : NULL;
    if (!host || (!text_is(parts.items[0], "https:") && !text_is(parts.items[0], "http:")))
        return fail(
            arena, ERR_CONFIG,
            "the public URL must look like https://host or https://host:port, with no path");
    public_url = text_join(arena, &parts, "//");
    PUSH(arena, &hosts, host);
    return NULL;
}

static const char *url_as_asked(Exchange *exchange)
{
    return arena_printf(&exchange->arena, "%s://%s", scheme, exchange_header(exchange, "host"));
}

const char *base_url(Exchange *exchange)
{
    return public_url ? public_url : url_as_asked(exchange);
}

bool is_same_origin(Exchange *exchange)
{
    const char *origin = exchange_header(exchange, "origin");
    return text_is_nocase(origin, public_url) || text_is_nocase(origin, url_as_asked(exchange));
}

/* Another site never gets to send the cookie: no reply allows credentials. */
static bool answer_other_origin(Exchange *exchange, const char *origin)
{
    exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
    exchange_add_header(exchange, "Access-Control-Expose-Headers",
                        "Mcp-Session-Id, WWW-Authenticate");
    exchange_add_header(exchange, "Vary", "Origin");
    if (!text_is(exchange->method, "OPTIONS"))
        return true;
    exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    exchange_add_header(exchange, "Access-Control-Allow-Headers",
                        "Authorization, Content-Type, MCP-Protocol-Version, Mcp-Method, Mcp-Name, "
                        "Mcp-Session-Id, Last-Event-ID");
    exchange_reply(exchange, 204, NULL, NULL, 0);
    return false;
}

bool origin_admitted(Exchange *exchange)
{
    const char *host = exchange_header(exchange, "host"),
               *origin = exchange_header(exchange, "origin");
    if (!host || !strings_have(&hosts, without_port(&exchange->arena, host))) {
        reply_refusal(exchange, 403, "host_not_allowed",
                      "the server does not answer to this host name; set --public-url or "
                      "PLUMBLINE_ALLOWED_HOSTS");
        return false;
    }
    if (!origin || is_same_origin(exchange))
        return true;
    if (strings_have(&other_origins, origin))
        return answer_other_origin(exchange, origin);
    reply_refusal(exchange, 403, "origin_not_allowed",
                  "this site is not in PLUMBLINE_ALLOWED_ORIGINS");
    return false;
}
