/* Apache Airflow's REST API: v1 in Airflow 2.6 and later, v2 in Airflow 3. */
#include "automation/provider.h"
#include "base/clock.h"
#include "base/first.h"
#include "base/http.h"
#include "base/text.h"

static const RunKeys listed = {"dag_id", "dag_run_id", "state", "start_date", "end_date", "error"};

static Error *read_pages(Call *call, Poll *poll, HttpRequest request, const char *api)
{
    Arena *arena = call->arena;
    size_t offset = 0;
    for (int page = 0; page < MOST_PAGES; page++) {
        /* In id order, a run that changes meanwhile can only push others to a later page. */
        request.url = arena_printf(arena, "%s/dags/~/dagRuns?offset=%zu&%s", api, offset,
                                   FORM(arena, "limit", poll->trial ? "1" : "100", "order_by", "id",
                                        "updated_at_gte", time_iso(arena, poll->since)));
        Json *answer;
        TRY(http_json(call, &request, &answer));
        Json *runs = json_get(answer, "dag_runs");
        TRY(poll_add_runs(call, poll, &airflow_provider, &listed, runs));
        size_t count = yyjson_mut_arr_size(runs);
        offset += count;
        if (poll->trial || !count ||
            (int64_t)offset >= json_int(answer, "total_entries", INT64_MAX))
            return NULL;
    }
    return fail(arena, ERR_LIMIT, "Airflow lists more than %d pages of runs", MOST_PAGES);
}

/* Airflow 3 takes no password on its API, but trades one for a token. */
static Error *trade_password(Call *call, const char *base, HttpRequest *request)
{
    Json *body = json_object(call->doc), *answer;
    json_put_str(call->doc, body, "username", request->user);
    json_put_str(call->doc, body, "password", request->password);
    HttpRequest sign_in = {.url = arena_printf(call->arena, "%s/auth/token", base), .retries = 2};
    http_json_body(call->arena, &sign_in, body);
    TRY(http_json(call, &sign_in, &answer));
    request->user = request->password = NULL;
    http_bearer(call->arena, request, FIRST_OF(json_str(answer, "access_token"), ""));
    return NULL;
}

static Error *poll_airflow(Call *call, Poll *poll)
{
    Arena *arena = call->arena;
    const char *base = url_base(arena, FIRST_OF(json_str(poll->config, "base_url"), ""));
    HttpRequest request = {.retries = 2};
    if (text_is(json_str(poll->config, "auth_type"), "basic")) {
        request.user = json_str(poll->config, "username");
        request.password = poll->secret;
    } else if (poll->secret) {
        http_bearer(arena, &request, poll->secret);
    }
    Error *error = read_pages(call, poll, request, arena_printf(arena, "%s/api/v1", base));
    if (!error || error->code != ERR_NOT_FOUND)
        return error;
    if (request.user)
        TRY(trade_password(call, base, &request));
    return read_pages(call, poll, request, arena_printf(arena, "%s/api/v2", base));
}

static const char *const statuses[][2] = {{"success", "succeeded"},
                                          {"failed", "failed"},
                                          {"running", "running"},
                                          {"queued", "queued"},
                                          {NULL}};

const Provider airflow_provider = {
    .name = "airflow",
    .secret_setting = "airflow_webhook_secret",
    .signs = true,
    .resource = "base_url",
    .config_key = "base_url",
    .event = {"dag_id", "run_id", "state", "start_date", "end_date", "error"},
    .statuses = statuses,
    .poll = poll_airflow,
};
