#include "quality/save.h"

#include "base/map.h"
#include "base/text.h"
#include "quality/assets.h"
#include "quality/connections.h"
#include "quality/dbt_history.h"
#include "quality/record.h"
#include "quality/suite_checks.h"
#include "quality/suites.h"
#include "store/store.h"

static Error *find_or_create(Call *call, const SuiteToSave *wanted, const Origin *origin,
                             Json **out)
{
    Json *fields = json_object(call->doc);
    json_put_str(call->doc, fields, "name", wanted->name);
    json_put_str(call->doc, fields, "connection_id",
                 wanted->connection_id ? wanted->connection_id : LOCAL_CONNECTION_ID);
    CheckedTarget target = {json_copy(call->doc, wanted->spec), wanted->info, wanted->info != NULL};
    if (!target.opened)
        target.identity = identity_unopened(call, origin, wanted->spec);
    TRY(store_row_with(call, out, fields,
                       "SELECT id FROM suite WHERE name = $name AND connection_id = $connection_id"
                       "  AND created_by = @user AND target = $1 ORDER BY seq LIMIT 1",
                       json_text(call->arena, target.spec)));
    if (*out)
        return NULL;

    TRY(suite_insert(call, fields, out));
    return suite_set_target(call, *out, &target);
}

/* Equal for two definitions that test the same thing, whatever their names. */
static const char *substance(Call *call, const Json *definition)
{
    Arena *arena = call->arena;
    const Json *config = json_get(definition, "config");
    Strings parts = json_keys(arena, config);
    strings_sort(&parts);
    for (size_t i = 0; i < parts.count; i++)
        parts.items[i] = arena_printf(arena, "%s=%s", parts.items[i],
                                      json_text(arena, json_get(config, parts.items[i])));
    return arena_printf(
        arena, "%s %s %.17g %.17g %.17g %s", json_str(definition, "expectation_type"),
        json_text(arena, json_get(definition, "source_connection_id")),
        json_real(definition, "warn_threshold", -1), json_real(definition, "fail_threshold", -1),
        json_real(definition, "critical_threshold", -1), text_join(arena, &parts, " "));
}

typedef struct {
    const char *suite_id;
    CheckSetting setting;
    Map stored; /* by substance */
    int64_t added;
} Merge;

/* Gives the check its stored definition. */
static Error *merge_check(Call *call, Merge *merge, Check *check)
{
    Json *definition = json_copy(call->doc, check->definition);
    if (text_starts(json_str(definition, "expectation_type"), "comparison:") &&
        !json_get(definition, "source_connection_id")) {
        Json *suite = NULL;
        TRY(suite_load(call, merge->suite_id, &suite));
        json_set(call->doc, definition, "source_connection_id",
                 json_string(call->doc, json_str(suite, "connection_id")));
    }
    const char *key = substance(call, definition);
    Json *stored = map_get(&merge->stored, key);
    if (stored) {
        check->new_baseline = NULL; /* it was made without the stored one */
        const char *kind = json_str(stored, "kind");
        if (text_is(kind, "schema_drift") || text_is(kind, "anomaly")) {
            check->result = NULL;
            call_note(call,
                      "%s was not compared with its saved baseline: trigger_suite_run does that.",
                      json_str(stored, "name"));
        }
    } else {
        TRY(check_prepare(call, &merge->setting, definition));
        TRY(check_insert(call, merge->suite_id, definition, &stored));
        map_put(call->arena, &merge->stored, key, stored);
        merge->added++;
    }
    check->definition = stored;
    return NULL;
}

Error *suite_save(Call *call, const SuiteToSave *wanted, Json **out)
{
    Merge merge = {
        .setting = {.spec = wanted->spec, .columns = wanted->info ? &wanted->info->columns : NULL}};
    TRY(origin_of(call, wanted->connection_id, &merge.setting.origin));
    TRY(history_catch_up(call));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *suite = NULL, *rows = NULL;
    TRY(find_or_create(call, wanted, &merge.setting.origin, &suite));
    merge.suite_id = json_str(suite, "id");
    TRY(store_rows_with(call, &rows, suite,
                        "SELECT " CHECK_COLUMNS " FROM dq_check"
                        " WHERE suite_id = $id AND archived_at IS NULL"));
    EACH_ITEM (row, rows)
        map_put(call->arena, &merge.stored, substance(call, row), row);
    VEC(Check) judged = {0};
    Map recorded = {0};
    for (size_t i = 0; i < wanted->count; i++) {
        Check check = wanted->checks[i];
        TRY(merge_check(call, &merge, &check));
        if (check.result && map_add(call->arena, &recorded, json_str(check.definition, "id")))
            PUSH(call->arena, &judged, check);
    }
    TRY(check_has_room(call, merge.suite_id, 0));
    const char *run_id = NULL;
    if (judged.count) {
        TRY(run_open(call, merge.suite_id, triggered_by_caller(call), NULL, NULL, &run_id));
        TRY(run_record(call, run_id, judged.items, judged.count, wanted->reading));
    }
    *out = json_object(call->doc);
    json_put_str(call->doc, *out, "suite_id", merge.suite_id);
    json_put_str(call->doc, *out, "run_id", run_id);
    json_put_int(call->doc, *out, "checks_added", merge.added);
    return txn_commit(&txn);
}
