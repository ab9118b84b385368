#include "quality/record.h"

#include "base/caller.h"
#include "quality/incidents.h"
#include "quality/scores.h"
#include "store/store.h"

const char *triggered_by_caller(const Call *call)
{
    return arena_printf(call->arena, "%s:%s", call->door == DOOR_CLI ? "manual" : "mcp",
                        caller_id(call->caller));
}

Error *run_open(Call *call, const char *suite_id, const char *triggered_by, const char *once_key,
                const char *at, const char **run_id)
{
    Json *row = NULL;
    TRY(store_row(
        call, &row,
        "INSERT INTO run (id, suite_id, asset_id, status, triggered_by, once_key, process,"
        "  created_at, started_at, finished_at)"
        " SELECT uuid(), id, asset_id, 'running', $2, $3, @process, coalesce($4, @now),"
        "  coalesce($4, @now), $4 FROM suite WHERE id = $1"
        " ON CONFLICT DO NOTHING RETURNING id",
        suite_id, triggered_by, once_key, at));
    *run_id = json_str(row, "id");
    return NULL;
}

Error *run_record_result(Call *call, const char *run_id, const Check *check)
{
    return store_note_with(
        call, check->result,
        "INSERT INTO result (run_seq, check_seq, version_no, status, metric_value, observed_value,"
        "  expected_value, sample_failures, sampling, duration_ms)"
        " SELECT run.seq, c.seq, $3, $status, $metric_value, $observed_value, $expected_value,"
        "  $sample_failures, $sampling, CAST($duration_ms AS INTEGER) FROM run, dq_check c"
        " WHERE run.id = $1 AND c.id = $2 AND run.status = 'running'"
        " ON CONFLICT DO UPDATE SET status = $status, metric_value = $metric_value,"
        "  observed_value = $observed_value, sample_failures = $sample_failures",
        run_id, json_str(check->definition, "id"),
        json_text(call->arena, json_get(check->definition, "version_no")));
}

Error *suite_recount(Call *call, const char *suite_id)
{
    return store_exec(call,
                      "UPDATE suite SET (passed, warned, failed, critical, skipped, errored) ="
                      " (SELECT" STATUS_COUNTS
                      "  FROM (SELECT last_status AS status FROM dq_check WHERE suite_id = $1))"
                      " WHERE id = $1",
                      suite_id);
}

static Error *keep_baseline(Call *call, const Check *check)
{
    return store_exec_with(call, check->definition,
                           "INSERT OR REPLACE INTO baseline SELECT id, $1, @now FROM dq_check"
                           " WHERE id = $id AND version_no = $version_no AND archived_at IS NULL",
                           json_text(call->arena, check->new_baseline));
}

/* What a run changes beyond its own results. Of two overlapping runs, the one that started later
 * decides a check's status and its incident, whichever ends first. */
static Error *follow_run(Call *call, const Json *run, const Check *checks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (checks[i].new_baseline)
            TRY(keep_baseline(call, &checks[i]));
    TRY(store_exec_with(
        call, run,
        "UPDATE dq_check SET last_status = NULL WHERE suite_id = $suite_id"
        " AND last_status IS NOT NULL AND (archived_at IS NOT NULL OR NOT enabled)"));
    TRY(store_exec_with(call, run,
                        "UPDATE dq_check SET last_status = result.status, last_run_at = $started_at"
                        " FROM result WHERE run_seq = $seq AND check_seq = dq_check.seq"
                        "  AND coalesce(last_run_at, '') <= $started_at"));
    TRY(suite_recount(call, json_str(run, "suite_id")));
    return incidents_follow_run(call, run, checks, count);
}

Error *run_record(Call *call, const char *run_id, const Check *checks, size_t count,
                  const Json *reading)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *run = NULL;
    /* A run that a new target has overtaken is history, and no more. */
    TRY(store_row(call, &run,
                  "SELECT r.id, r.seq, suite_id, r.asset_id, upstream AS [upstream:json],"
                  "  started_at, coalesce(finished_at, @now) AS at,"
                  "  started_at >= retargeted_at AS [is_current:bool]"
                  " FROM run r JOIN suite s ON s.id = suite_id"
                  " WHERE r.id = $1 AND status = 'running'",
                  run_id));
    if (!run)
        return NULL;
    for (size_t i = 0; i < count; i++)
        TRY(run_record_result(call, run_id, &checks[i]));
    if (json_true(run, "is_current"))
        TRY(follow_run(call, run, checks, count));
    TRY(store_exec_with(call, run,
                        "UPDATE run SET status = 'succeeded', finished_at = $at, source = $1,"
                        "  (passed, warned, failed, critical, skipped, errored) ="
                        "  (SELECT" STATUS_COUNTS "FROM result WHERE run_seq = $seq)"
                        " WHERE seq = $seq",
                        reading ? json_text(call->arena, reading) : NULL));
    return txn_commit(&txn);
}

Error *run_stop(Call *call, const char *run_id, const char *status, const char *reason,
                bool *stopped)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *run = NULL;
    TRY(store_row(call, &run,
                  "UPDATE run SET status = $2, failure_reason = $3, finished_at = @now"
                  " WHERE id = $1 AND status IN ('queued', 'running') RETURNING seq",
                  run_id, status, reason));
    TRY(store_exec_with(call, run, "DELETE FROM result WHERE run_seq = $seq"));
    if (stopped)
        *stopped = run != NULL;
    return txn_commit(&txn);
}
