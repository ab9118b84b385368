#include "quality/suite_checks.h"

#include <string.h>

#include "base/text.h"
#include "quality/connections.h"
#include "quality/incidents.h"
#include "quality/record.h"
#include "quality/suites.h"
#include "store/audit.h"
#include "store/store.h"

enum { MOST_WARNINGS = 20 }; /* an import may bring thousands */

Error *check_setting_of(Call *call, const char *suite_id, CheckSetting *out)
{
    Json *suite = NULL;
    TRY(suite_load(call, suite_id, &suite));
    *out = (CheckSetting){.spec = json_get(suite, "target")};
    TRY(origin_of(call, json_str(suite, "connection_id"), &out->origin));
    const TargetInfo *info = out->spec ? target_peek(call, &out->origin, out->spec) : NULL;
    out->columns = info ? &info->columns : NULL;
    return NULL;
}

static Error *check_source(Call *call, const Json *definition, const char *kind)
{
    const char *source = json_str(definition, "source_connection_id");
    if (text_is(kind, "comparison") == (source != NULL))
        return source ? require_datasource(call, source) : NULL;
    return hint(labelled(fail(call->arena, ERR_INVALID,
                              source ? "only a comparison takes source_connection_id"
                                     : "a comparison needs source_connection_id"),
                         "check_config_invalid"),
                "It names the connection of the reference data. list_connections has the ids.");
}

static void fill_in(Call *call, Json *definition, const char *key, const char *text)
{
    if (!json_get(definition, key))
        json_set(call->doc, definition, key, json_string(call->doc, text));
}

Error *check_prepare(Call *call, const CheckSetting *setting, Json *definition)
{
    if (!json_get(definition, "config"))
        json_set(call->doc, definition, "config", json_object(call->doc));
    CheckTraits traits = {0};
    if (json_get(json_get(definition, "config"), "other_table_name")) /* beside a file, a file */
        TRY(admit_target(call, &setting->origin, setting->spec));
    TRY(admit_definition(call, &setting->origin, definition));
    TRY(check_validate(call, definition, &setting->origin, setting->spec, setting->columns,
                       &traits));
    TRY(check_source(call, definition, traits.kind));
    json_set(call->doc, definition, "kind", json_string(call->doc, traits.kind));
    fill_in(call, definition, "name", check_name(call->arena, definition));
    fill_in(call, definition, "dimension", traits.dimension);
    for (size_t i = 0; i < traits.warnings.count && call->notes.count < MOST_WARNINGS; i++)
        call_note(call, "Warning for %s: %s", json_str(definition, "name"),
                  traits.warnings.items[i]);
    return NULL;
}

Error *check_load(Call *call, const char *suite_id, const char *check_id, Json **out)
{
    TRY(store_row(call, out,
                  "SELECT " CHECK_COLUMNS ", suite_id, created_at, updated_at FROM dq_check"
                  " WHERE id = $2 AND suite_id = $1 AND archived_at IS NULL",
                  suite_id, check_id));
    return *out ? NULL
                : hint(labelled(fail(call->arena, ERR_NOT_FOUND, "check %s not found in this suite",
                                     check_id),
                                "check_not_found"),
                       "Call list_checks for the ids.");
}

Error *check_keep_version(Call *call, const char *check_id)
{
    return store_exec(call,
                      "INSERT OR IGNORE INTO check_version SELECT seq, version_no, name,"
                      "  expectation_type, dimension, config, warn_threshold, fail_threshold,"
                      "  critical_threshold, iif(dbt_id IS NULL, @user, NULL), @now"
                      " FROM dq_check WHERE id = $1",
                      check_id);
}

Error *check_has_room(Call *call, const char *suite_id, size_t more)
{
    int64_t count = 0;
    TRY(store_int(call, &count,
                  "SELECT count(*) FROM dq_check WHERE suite_id = $1 AND archived_at IS NULL",
                  suite_id));
    if ((size_t)count + more <= SUITE_CHECK_LIMIT)
        return NULL;
    return hint(fail(call->arena, ERR_LIMIT, "a suite holds at most %d checks", SUITE_CHECK_LIMIT),
                "Put the others in a second suite.");
}

Error *check_insert(Call *call, const char *suite_id, const Json *definition, Json **out)
{
    TRY(store_row_with(
        call, out, definition,
        "INSERT INTO dq_check (id, suite_id, name, kind, expectation_type, dimension, config,"
        "  warn_threshold, fail_threshold, critical_threshold, source_connection_id, enabled,"
        "  created_at, updated_at)"
        " VALUES (uuid(), $1, $name, $kind, $expectation_type, $dimension, $config,"
        "  $warn_threshold, $fail_threshold, $critical_threshold, $source_connection_id,"
        "  coalesce($enabled, 1), @now, @now) RETURNING " CHECK_COLUMNS ", suite_id",
        suite_id));
    TRY(check_keep_version(call, json_str(*out, "id")));
    return audit_record(call, "check.create", json_str(*out, "id"), NULL, *out);
}

static bool same_value(Json *left, Json *right)
{
    if (yyjson_mut_is_num(left) && yyjson_mut_is_num(right))
        return yyjson_mut_get_num(left) == yyjson_mut_get_num(right);
    return left && right ? yyjson_mut_equals(left, right) : left == right;
}

/* That a check passed says nothing of another rule. A failure stays in view until it runs again. */
static Error *forget_pass(Call *call, const Json *before)
{
    TRY(store_exec_with(
        call, before,
        "UPDATE dq_check SET last_status = NULL WHERE id = $id AND last_status = 'pass'"
        " AND (expectation_type, config, warn_threshold, fail_threshold, critical_threshold) IS NOT"
        "  ($expectation_type, $config, $warn_threshold, $fail_threshold, $critical_threshold)"));
    return store_changes() ? suite_recount(call, json_str(before, "suite_id")) : NULL;
}

static Error *save_change(Call *call, const Json *before, const Json *after, bool redefined,
                          const char *action, Json **out)
{
    const char *id = json_str(before, "id");
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_exec_with(
        call, after,
        "UPDATE dq_check SET name = $name, expectation_type = $expectation_type,"
        "  dimension = $dimension, config = $config, warn_threshold = $warn_threshold,"
        "  fail_threshold = $fail_threshold, critical_threshold = $critical_threshold,"
        "  source_connection_id = $source_connection_id, enabled = $enabled,"
        "  version_no = version_no + $1, updated_at = @now"
        " WHERE id = $id AND updated_at = $updated_at",
        redefined ? "1" : "0"));
    if (!store_changes())
        return hint(
            labelled(fail(call->arena, ERR_CONFLICT, "someone else has just changed the check"),
                     "check_edit_conflict"),
            "Read it with get_check, and try again.");
    TRY(check_keep_version(call, id));
    TRY(forget_pass(call, before));
    TRY(check_load(call, json_str(before, "suite_id"), id, out));
    TRY(audit_record(call, action, id, before, *out));
    return txn_commit(&txn);
}

Error *check_change(Call *call, const char *suite_id, const char *check_id, const Json *changes,
                    const char *action, Json **out)
{
    TRY(check_load(call, suite_id, check_id, out));
    Json *before = *out, *after = json_copy(call->doc, before);
    bool changed = false, redefined = false;
    EACH_MEMBER (key, value, changes) {
        bool differs = !same_value(json_get(before, key), json_get(changes, key));
        changed |= differs;
        redefined |= differs && !text_is(key, "enabled");
        json_set(call->doc, after, key, json_copy(call->doc, value));
    }
    if (!changed)
        return NULL;
    if (json_get(before, "dbt_id"))
        return hint(fail(call->arena, ERR_CONFLICT, "this check is a test that dbt runs"),
                    "Change it in the dbt project's files.");
    if (redefined) {
        CheckSetting setting;
        TRY(check_setting_of(call, suite_id, &setting));
        TRY(check_prepare(call, &setting, json_copy(call->doc, after)));
    }
    return save_change(call, before, after, redefined, action, out);
}

Error *check_archive(Call *call, const char *suite_id, const char *check_id)
{
    TRY(store_exec(call, "UPDATE dq_check SET archived_at = @now, updated_at = @now WHERE id = $1",
                   check_id));
    TRY(store_exec(call, "DELETE FROM baseline WHERE check_id = $1", check_id));
    return incidents_retire(call, suite_id, check_id, "The check was deleted.");
}
