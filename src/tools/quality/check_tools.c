#include "base/clock.h"
#include "quality/runs.h"
#include "quality/suite_checks.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"
#include "tools/quality/lists.h"

#define THE_CHECK "(SELECT seq FROM dq_check WHERE id = :check_id)"

Error *tool_list_checks(Call *call, Json **out)
{
#define LIVE_CHECKS " FROM dq_check WHERE suite_id = :suite_id AND archived_at IS NULL"
    Json *checks = NULL;
    int64_t total = 0;
    TRY(store_int(call, &total, "SELECT count(*)" LIVE_CHECKS));
    TRY(store_rows(call, &checks,
                   "SELECT " CHECK_COLUMNS LIVE_CHECKS
                   " ORDER BY seq LIMIT :limit OFFSET :offset"));
    *out = ECHOING(call, "suite_id");
    list_put(call, *out, "checks", checks, total);
    return NULL;
}

Error *tool_get_check(Call *call, Json **out)
{
    return check_load(call, arg_str(call, "suite_id"), arg_str(call, "check_id"), out);
}

Error *tool_get_check_history(Call *call, Json **out)
{
    Json *check = NULL, *points = NULL;
    int64_t total = 0;
    TRY(tool_get_check(call, &check));
    TRY(runs_fail_abandoned(call));
    TRY(store_int(call, &total, "SELECT count(*) FROM result WHERE check_seq = " THE_CHECK));
    TRY(store_rows(call, &points,
                   "SELECT run.id AS run_id, run.created_at AS at, page.status, metric_value,"
                   "  version_no FROM (SELECT * FROM result WHERE check_seq = " THE_CHECK
                   "   ORDER BY run_seq DESC LIMIT :limit OFFSET :offset) page"
                   " JOIN run ON run.seq = run_seq ORDER BY run.created_at, run_seq"));
    *out = ECHOING(call, "suite_id", "check_id");
    list_put_window(call, *out, points, "at");
    list_put(call, *out, "points", points, total);
    return NULL;
}

Error *tool_list_check_versions(Call *call, Json **out)
{
    Json *check = NULL, *versions = NULL;
    TRY(tool_get_check(call, &check));
    TRY(store_rows_with(
        call, &versions, check,
        "SELECT version_no, name, $kind AS kind, expectation_type, dimension,"
        "  config AS [config:json], warn_threshold, fail_threshold, critical_threshold,"
        "  v.created_at AS changed_at, coalesce(display_name, email) AS changed_by_name"
        " FROM check_version v LEFT JOIN user ON user.id = changed_by WHERE check_seq = " THE_CHECK
        " ORDER BY version_no DESC LIMIT :limit OFFSET :offset"));
    *out = ECHOING(call, "suite_id", "check_id");
    list_put(call, *out, "versions", versions, json_int(check, "version_no", 0));
    return NULL;
}

Error *tool_create_check(Call *call, Json **out)
{
    const char *suite_id = arg_str(call, "suite_id");
    Json *definition = json_copy(call->doc, call->args);
    CheckSetting setting;
    TRY(check_setting_of(call, suite_id, &setting));
    TRY(check_prepare(call, &setting, definition));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(check_has_room(call, suite_id, 1));
    TRY(check_insert(call, suite_id, definition, out));
    return txn_commit(&txn);
}

Error *tool_update_check(Call *call, Json **out)
{
    Json *changes = ECHOING(call, "name", "expectation_type", "config", "dimension", "enabled",
                            "warn_threshold", "fail_threshold", "critical_threshold");
    Strings cleared = arg_strings(call, "clear");
    for (size_t i = 0; i < cleared.count; i++) {
        if (json_get(changes, cleared.items[i]))
            return fail(call->arena, ERR_INVALID, "%s is both given and cleared", cleared.items[i]);
        json_set(call->doc, changes, cleared.items[i], NULL);
    }
    return check_change(call, arg_str(call, "suite_id"), arg_str(call, "check_id"), changes,
                        "check.update", out);
}

Error *tool_restore_check_version(Call *call, Json **out)
{
    Json *version = NULL;
    TRY(tool_get_check(call, out));
    TRY(store_row(call, &version,
                  "SELECT name, expectation_type, dimension, config AS [config:json],"
                  "  warn_threshold, fail_threshold, critical_threshold FROM check_version"
                  " WHERE check_seq = " THE_CHECK " AND version_no = :version_no"));
    if (!version)
        return hint(labelled(fail(call->arena, ERR_NOT_FOUND, "the check has no version %lld",
                                  (long long)arg_int(call, "version_no", 0)),
                             "check_version_not_found"),
                    "Call list_check_versions for the numbers.");
    TRY(check_change(call, arg_str(call, "suite_id"), arg_str(call, "check_id"), version,
                     "check.restore", out));
    json_put_int(call->doc, *out, "restored_from_version", arg_int(call, "version_no", 0));
    return NULL;
}

Error *tool_delete_check(Call *call, Json **out)
{
    Json *check = NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(tool_get_check(call, &check));
    TRY(check_archive(call, arg_str(call, "suite_id"), arg_str(call, "check_id")));
    TRY(audit_record(call, "check.delete", arg_str(call, "check_id"), check, NULL));
    if (json_get(check, "dbt_id"))
        call_note(call,
                  "dbt runs this test, so it comes back unless you remove it from the project.");
    *out = ECHOING(call, "check_id");
    json_put_bool(call->doc, *out, "deleted", true);
    json_put_str(call->doc, *out, "name", json_str(check, "name"));
    return txn_commit(&txn);
}

Error *tool_snooze_check(Call *call, Json **out)
{
    double seconds = arg_real(call, "hours", 0) * 3600;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(tool_get_check(call, out));
    TRY(store_row(call, out,
                  "UPDATE dq_check SET alert_snoozed_until = $1 WHERE id = :check_id"
                  " RETURNING id AS check_id, name, $1 IS NOT NULL AS [snoozed:bool],"
                  "  alert_snoozed_until",
                  seconds > 0 ? time_iso(call->arena, clock_now() + seconds) : NULL));
    TRY(audit_record(call, seconds > 0 ? "check.snooze" : "check.unsnooze",
                     arg_str(call, "check_id"), NULL, *out));
    return txn_commit(&txn);
}
