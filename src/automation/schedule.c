#include "automation/schedule.h"

#include "automation/automation.h"
#include "automation/claim.h"
#include "automation/cron.h"
#include "base/clock.h"
#include "base/first.h"
#include "base/text.h"
#include "quality/runs.h"
#include "store/audit.h"
#include "store/store.h"

static Error *next_run(Call *call, const char *cron, const char *zone, const char **at)
{
    int64_t next;
    TRY(cron_next(call->arena, cron, FIRST_OF(zone, "UTC"), (int64_t)clock_now(), &next));
    *at = time_iso(call->arena, (double)next);
    return NULL;
}

Error *schedule_validate(Call *call, const char *cron, const char *zone)
{
    const char *at;
    return next_run(call, cron, zone, &at);
}

static Error *note_obstacles(Call *call, const Json *schedule)
{
    if (!json_true(schedule, "enabled"))
        return NULL;
    int64_t untargeted;
    TRY(store_int(call, &untargeted, "SELECT target IS NULL FROM suite WHERE id = $1",
                  json_str(schedule, "suite_id")));
    if (untargeted)
        call_note(
            call,
            "The suite has no target, so each firing is skipped until update_suite sets one.");
    return automation_note_if_stopped(call, "Schedules fire");
}

Error *schedule_create(Call *call, const char *suite_id, const char *cron, const char *zone,
                       bool enabled, Json **out)
{
    const char *at;
    TRY(next_run(call, cron, zone, &at));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(call, out,
                  "INSERT INTO schedule (id, suite_id, cron, timezone, next_run_at, created_by,"
                  "  created_at, updated_at) VALUES (uuid(), $1, $2, $3, $4, @user, @now, @now)"
                  " RETURNING" SCHEDULE_COLUMNS,
                  suite_id, cron, FIRST_OF(zone, "UTC"), enabled ? at : NULL));
    TRY(audit_record(call, "schedule.create", json_str(*out, "id"), NULL, *out));
    TRY(note_obstacles(call, *out));
    return txn_commit(&txn);
}

Error *schedule_gone(Call *call)
{
    return labelled(fail(call->arena, ERR_NOT_FOUND, "the schedule was deleted"),
                    "schedule_not_found");
}

Error *schedule_update(Call *call, const char *id, const Json *changes, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *old;
    TRY(store_row(call, &old, "SELECT" SCHEDULE_COLUMNS "FROM schedule WHERE id = $1", id));
    if (!old)
        return schedule_gone(call);
    const char *cron = FIRST_OF(json_str(changes, "cron"), json_str(old, "cron"));
    const char *zone = FIRST_OF(json_str(changes, "timezone"), json_str(old, "timezone"));
    bool enabled = json_true(json_get(changes, "enabled") ? changes : old, "enabled");
    const char *at = json_str(old, "next_run_at");
    if (!text_is(cron, json_str(old, "cron")) || !text_is(zone, json_str(old, "timezone")) ||
        (enabled && !at))
        TRY(next_run(call, cron, zone, &at));
    TRY(store_row(
        call, out,
        "UPDATE schedule SET cron = $2, timezone = $3, next_run_at = $4, updated_at = @now"
        " WHERE id = $1 RETURNING" SCHEDULE_COLUMNS,
        id, cron, zone, enabled ? at : NULL));
    TRY(audit_record(call, "schedule.update", id, old, *out));
    TRY(note_obstacles(call, *out));
    return txn_commit(&txn);
}

static Error *queue_run(Call *call, const Json *due, const char **skipped)
{
    RunRequest request = {.suite_id = json_str(due, "suite_id"),
                          .triggered_by =
                              arena_printf(call->arena, "schedule:%s", json_str(due, "id")),
                          .for_any_server = true};
    Json *unfinished;
    TRY(store_row(call, &unfinished,
                  "SELECT id FROM run WHERE status IN ('queued', 'running') AND +suite_id = $1"
                  " AND only_checks IS NULL LIMIT 1",
                  request.suite_id));
    if (unfinished) {
        *skipped = arena_printf(call->arena, "run %s of the suite had not finished",
                                json_str(unfinished, "id"));
        return NULL;
    }
    const char *run_id;
    Error *error = run_queue(call, &request, &run_id);
    if (!error || !text_is(error->label, "suite_target_invalid"))
        return error;
    *skipped = error->message;
    return NULL;
}

static Error *find_due(Call *call, Json **due)
{
    return store_row(call, due,
                     "SELECT id, suite_id, cron, timezone FROM schedule WHERE next_run_at <= @now"
                     " ORDER BY next_run_at LIMIT 1");
}

static Error *fire(Call *call, const Json *due)
{
    const char *at = NULL, *skipped = NULL, *id = json_str(due, "id");
    Error *broken = next_run(call, json_str(due, "cron"), json_str(due, "timezone"), &at);
    if (broken)
        skipped = arena_printf(call->arena, "disabled, because %s", broken->message);
    else
        TRY(queue_run(call, due, &skipped));
    if (skipped)
        log_line(LOG_WARNING, "schedule %s started no run: %s", id, skipped);
    return store_exec(
        call,
        "UPDATE schedule SET last_run_at = @now, next_run_at = $2, last_skip_reason = $3,"
        "  skipped_count = skipped_count + ($3 IS NOT NULL) WHERE id = $1",
        id, at, skipped);
}

Error *schedules_fire_next(Call *call, bool *busy)
{
    return claim_next(call, find_due, fire, busy);
}
