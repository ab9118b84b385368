#include "app/http/routes.h"

#include <string.h>

#include "app/http/credentials.h"
#include "app/http/mcp_endpoint.h"
#include "app/http/metrics.h"
#include "app/http/origin.h"
#include "app/http/page.h"
#include "app/http/rate_limit.h"
#include "app/http/replies.h"
#include "app/http/rest.h"
#include "app/http/sign_in.h"
#include "base/first.h"
#include "base/text.h"

McpServer http_mcp_server = {DOOR_HTTP, catalog_of};

typedef enum {
    ANY_HOST, /* probes and scrapers come by address; these reveal nothing of the workspace */
    ANYONE,
    BEARER,
    BEARER_OR_COOKIE,
} Access;

typedef struct {
    const char *path; /* a closing * stands for one segment */
    const char *method;
    Access access;
    RateClass rate;
    void (*serve)(Exchange *exchange);
} Route;

static void serve_health(Exchange *exchange)
{
    exchange_reply_json(exchange, 200, "{\"status\":\"ok\"}");
}

static void serve_protocol(Exchange *exchange)
{
    serve_mcp(exchange, &http_mcp_server);
}

static void serve_nothing(Exchange *exchange)
{
    reply_refusal(exchange, 404, "not_found",
                  "nothing is at this path; /api/v1/openapi.json lists the operations");
}

static const Route routes[] = {
    {"/", "GET", ANYONE, RATE_FREE, serve_page},
    {"/assets/*", "GET", ANYONE, RATE_FREE, serve_asset},
    {"/mcp", NULL, BEARER, RATE_USUAL, serve_protocol},
    {"/mcp/", NULL, BEARER, RATE_USUAL, serve_protocol},
    {"/healthz", "GET", ANY_HOST, RATE_FREE, serve_health},
    {"/metrics", "GET", ANY_HOST, RATE_USUAL, serve_metrics},
    {"/.well-known/oauth-protected-resource", "GET", ANYONE, RATE_USUAL, serve_resource_metadata},
    {"/.well-known/oauth-protected-resource/mcp", "GET", ANYONE, RATE_USUAL,
     serve_resource_metadata},
    {"/api/v1/openapi.json", "GET", ANYONE, RATE_USUAL, serve_openapi},
    {"/api/v1/auth/session", "POST", ANYONE, RATE_USUAL, serve_session},
    {"/api/v1/auth/code", "POST", ANYONE, RATE_SIGN_IN, serve_code_request},
    {"/api/v1/auth/verify", "POST", ANYONE, RATE_SIGN_IN, serve_verify},
    {"/api/v1/auth/login", "GET", ANYONE, RATE_SIGN_IN, serve_login},
    {"/api/v1/auth/callback", "GET", ANYONE, RATE_SIGN_IN, serve_callback},
    {"/api/v1/auth/sign_out", "POST", ANYONE, RATE_SIGN_IN, serve_sign_out},
    {"/api/v1/orchestration/events/*", "POST", ANYONE, RATE_WEBHOOK, serve_pipeline_event},
    {"/api/v1/*", "POST", BEARER_OR_COOKIE, RATE_USUAL, serve_operation},
};

static const Route *route_for(const char *path)
{
    static const Route nothing = {"other", NULL, ANYONE, RATE_USUAL, serve_nothing};
    for (const Route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t fixed = strcspn(route->path, "*");
        if (strncmp(path, route->path, fixed) == 0 &&
            (route->path[fixed] ? !strchr(path + fixed, '/') : !path[fixed]))
            return route;
    }
    return &nothing;
}

void route_request(Exchange *exchange)
{
    const Route *route = route_for(exchange->path);
    exchange->route = route->path;
    if (route->serve != serve_asset)
        exchange_add_header(exchange, "Cache-Control", "no-cache, no-store");
    exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    if (route->access != ANY_HOST && !origin_admitted(exchange))
        return;
    if (!rate_admitted(exchange, route->rate,
                       FIRST_OF(bearer_of(exchange), cookie_of(exchange, SIGN_IN_COOKIE))))
        return;
    if (route->method && !require_method(exchange, route->method))
        return;
    Error *error =
        route->access >= BEARER ? authenticate(exchange, route->access == BEARER_OR_COOKIE) : NULL;
    if (error)
        reply_challenge(exchange, error);
    else
        route->serve(exchange);
}
