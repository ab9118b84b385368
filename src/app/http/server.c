#include "app/http/server.h"

#include "app/http/mcp_endpoint.h"
#include "app/http/origin.h"
#include "app/http/routes.h"
#include "app/stop.h"
#include "base/embedded.h"
#include "base/pool.h"
#include "store/vault.h"

static const double FINISH_SECONDS = 10, CANCEL_SECONDS = 5;

Error *server_start(Arena *arena, ListenPlan plan, const char **url)
{
    http_mcp_server.instructions = embedded_file("src/app/instructions.txt")->text;
    TRY(vault_derived_key(arena, "mcp", &http_mcp_server.signing_key));
    TRY(origins_configure(arena, plan.key));
    plan.handle = route_request;
    stop_gently();
    TRY(listener_start(arena, &plan, url));
    toolsets_start(DOOR_HTTP);
    return NULL;
}

void server_run_until_stopped(void)
{
    stop_await_signal();
    listener_refuse_new();
    mcp_endpoint_stop();
    listener_drain(FINISH_SECONDS);
    calls_cancel_all();
    pool_drain(CANCEL_SECONDS); /* a call may outlive the client that made it */
    listener_drain(CANCEL_SECONDS);
}
