#include "quality/scores.h"

#include "auth/gate.h"
#include "base/clock.h"
#include "store/store.h"

Error *score_between(Call *call, double from, double until, Json **out)
{
    return store_row(
        call, out,
        "SELECT " HEALTH_SCORE " AS health_score,"
        "  round(100.0 * passed / " EVALUATED ", 1) AS pass_rate, coalesce(runs, 0) AS total_runs,"
        "  coalesce(" EVALUATED ", 0) AS checks_evaluated, coalesce(errored, 0) AS error_count,"
        "  coalesce(skipped, 0) AS skip_count"
        " FROM (SELECT sum(runs) AS runs, sum(passed) AS passed, sum(warned) AS warned,"
        "   sum(failed) AS failed, sum(critical) AS critical, sum(skipped) AS skipped,"
        "   sum(errored) AS errored FROM" TALLY_BETWEEN "WHERE" SUITE_VISIBLE("suite_id") ")",
        time_iso(call->arena, from), time_iso(call->arena, until));
}

Error *run_trend(Call *call, double from, double until, Json **out)
{
#define RUNS_THAT(status)                                                                          \
    "(SELECT coalesce(sum(runs), 0) FROM run_tally t WHERE t.day = days.day"                       \
    "  AND status = '" status "' AND" SUITE_VISIBLE(                                               \
        "suite_id") ")"                                                                            \
                    " - CASE WHEN day = substr($1, 1, 10) THEN (SELECT count(*) FROM run"          \
                    "  WHERE status = '" status "' AND created_at >= day AND created_at < $1"      \
                    "  AND" SUITE_VISIBLE("suite_id") ") ELSE 0 END AS " status
    return store_rows(call, out,
                      "WITH RECURSIVE days (day) AS (SELECT substr($1, 1, 10) UNION ALL"
                      "   SELECT date(day, '+1 day') FROM days WHERE day < substr($2, 1, 10))"
                      " SELECT day, " RUNS_THAT("succeeded") ", " RUNS_THAT("failed") " FROM days",
                      time_iso(call->arena, from), time_iso(call->arena, until));
}

Error *suite_scores(Call *call, Json **out)
{
    return store_rows(
        call, out,
        "SELECT id AS suite_id, name, score, CASE WHEN score >= 90 THEN 'optimal'"
        "   WHEN score >= 60 THEN 'stable' WHEN score >= 0 THEN 'critical' ELSE 'unknown' END"
        "   AS state, " WORST_SEVERITY " AS worst_severity, errored AS error_count,"
        "   skipped AS skip_count"
        " FROM (SELECT *, " HEALTH_SCORE " AS score FROM (SELECT s.* FROM suite s" WITH_LATEST_RUN
        "   WHERE r.status = 'succeeded' AND" SUITE_VISIBLE(
            "s.id") "))"
                    " ORDER BY score NULLS LAST, name, seq");
}
