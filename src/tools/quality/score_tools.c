#include "auth/gate.h"
#include "base/clock.h"
#include "quality/dbt_history.h"
#include "quality/scores.h"
#include "registry/handler.h"
#include "store/store.h"
#include "tools/quality/lists.h"

Error *tool_get_health_score(Call *call, Json **out)
{
    TRY(history_catch_up(call));
    double now = clock_now(), from = now - (double)arg_int(call, "window_days", 0) * 86400;
    Json *score = NULL, *trend = NULL;
    int64_t connections = 0;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin_read(call, &txn));
    TRY(score_between(call, from, now, &score));
    TRY(run_trend(call, from, now, &trend));
    TRY(store_int(call, &connections,
                  "SELECT count(DISTINCT connection_id) FROM suite WHERE" SUITE_VISIBLE("id")));
    if (json_int(score, "error_count", 0))
        call_note(call,
                  "%lld results are errors: those checks could not run, and the score says "
                  "nothing of them.",
                  (long long)json_int(score, "error_count", 0));
    *out = ECHOING(call, "window_days");
    result_absorb(call, *out, score);
    json_put_int(call->doc, *out, "active_connections", connections);
    json_put(call->doc, *out, "trend", trend);
    return NULL;
}

Error *tool_get_suite_performance(Call *call, Json **out)
{
    Json *suites = NULL;
    TRY(history_catch_up(call));
    TRY(suite_scores(call, &suites));
    Page page = page_of(call, suites);
    *out = page_bare(&page);
    return NULL;
}
