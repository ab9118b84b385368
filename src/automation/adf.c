/* Azure Data Factory, asked as a service principal through Resource Manager. */
#include "automation/provider.h"
#include "base/clock.h"
#include "base/first.h"
#include "base/http.h"
#include "base/setting.h"
#include "base/text.h"

enum { CLOCK_SLACK = 300 };

static const RunKeys listed = {"pipelineName", "runId", "status", "runStart", "runEnd", "message"};

static const char *path_part(Arena *arena, const Poll *poll, const char *key)
{
    return text_percent_encode(arena, FIRST_OF(json_str(poll->config, key), ""));
}

static Error *sign_in(Call *call, const Poll *poll, const char *manager, const char **token)
{
    Arena *arena = call->arena;
    HttpRequest request = {.url = arena_printf(arena, "%s/%s/oauth2/v2.0/token",
                                               url_base(arena, setting("adf_login_url")),
                                               path_part(arena, poll, "tenant_id")),
                           .body = FORM(arena, "grant_type", "client_credentials", "client_id",
                                        json_str(poll->config, "client_id"), "client_secret",
                                        poll->secret, "scope",
                                        arena_printf(arena, "%s/.default", manager)),
                           .retries = 2};
    Json *answer;
    TRY(http_json(call, &request, &answer));
    *token = FIRST_OF(json_str(answer, "access_token"), "");
    return NULL;
}

static Error *poll_adf(Call *call, Poll *poll)
{
    Arena *arena = call->arena;
    const char *manager = url_base(arena, setting("adf_management_url")), *token;
    TRY(sign_in(call, poll, manager, &token));
    const char *url = arena_printf(
        arena,
        "%s/subscriptions/%s/resourceGroups/%s/providers/Microsoft.DataFactory"
        "/factories/%s/queryPipelineRuns?api-version=2018-06-01",
        manager, path_part(arena, poll, "subscription_id"),
        path_part(arena, poll, "resource_group"), path_part(arena, poll, "factory_name"));
    Json *query = json_object(call->doc);
    json_put_str(call->doc, query, "lastUpdatedAfter", time_iso(arena, poll->since));
    json_put_str(call->doc, query, "lastUpdatedBefore", time_iso(arena, clock_now() + CLOCK_SLACK));
    for (int page = 0; page < MOST_PAGES; page++) {
        HttpRequest request = {.url = url, .retries = 2};
        http_bearer(arena, &request, token);
        http_json_body(arena, &request, query);
        Json *answer;
        TRY(http_json(call, &request, &answer));
        TRY(poll_add_runs(call, poll, &adf_provider, &listed, json_get(answer, "value")));
        const char *next = json_str(answer, "continuationToken");
        if (poll->trial || !next || !*next)
            return NULL;
        json_set(call->doc, query, "continuationToken", json_string(call->doc, next));
    }
    return fail(arena, ERR_LIMIT, "Data Factory lists more than %d pages of runs", MOST_PAGES);
}

static const char *const statuses[][2] = {{"succeeded", "succeeded"},
                                          {"resolved", "succeeded"},
                                          {"failed", "failed"},
                                          {"fired", "failed"},
                                          {"cancelled", "cancelled"},
                                          {"canceled", "cancelled"},
                                          {"inprogress", "running"},
                                          {"in_progress", "running"},
                                          {"canceling", "running"},
                                          {"queued", "queued"},
                                          {NULL}};

const Provider adf_provider = {
    .name = "adf",
    .secret_setting = "adf_webhook_secret",
    .resource = "factoryName",
    .config_key = "factory_name",
    .event = {"pipelineName", "runId", "status", "start", "end", "message"},
    .statuses = statuses,
    .poll = poll_adf,
};
