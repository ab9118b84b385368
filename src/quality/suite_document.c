/* Export and import of a suite's checks. */
#include "base/text.h"
#include "quality/connections.h"
#include "quality/suite_checks.h"
#include "quality/suites.h"
#include "store/store.h"

Error *suite_export(Call *call, const char *suite_id, Json **out)
{
    Json *checks = NULL;
    int64_t of_dbt = 0;
    TRY(store_row(call, out, "SELECT 1 AS version, name, description FROM suite WHERE id = $1",
                  suite_id));
    TRY(store_rows(
        call, &checks,
        "SELECT name, kind, expectation_type, dimension, config AS [config:json],"
        "  warn_threshold, fail_threshold, critical_threshold, enabled AS [enabled:bool],"
        "  (SELECT json_object('name', name, 'env', env) FROM connection"
        "   WHERE id = source_connection_id) AS [source_connection:json]"
        " FROM dq_check WHERE suite_id = $1 AND archived_at IS NULL AND dbt_id IS NULL"
        " ORDER BY seq",
        suite_id));
    EACH_ITEM (check, checks) {
        if (!json_get(check, "source_connection"))
            yyjson_mut_obj_remove_key(check, "source_connection");
        if (json_true(check, "enabled"))
            yyjson_mut_obj_remove_key(check, "enabled");
    }
    json_put(call->doc, *out, "checks", checks);
    TRY(store_int(call, &of_dbt,
                  "SELECT count(dbt_id) FROM dq_check WHERE suite_id = $1 AND archived_at IS NULL",
                  suite_id));
    if (of_dbt)
        call_note(call, "%lld tests that dbt runs are left out: they are defined in the project.",
                  (long long)of_dbt);
    return NULL;
}

static Error *invalid(Error *error)
{
    return labelled(error, "suite_import_invalid");
}

/* A model that copies a document may drop a threshold without meaning to. */
static Error *check_keys(Call *call, Json *check)
{
    static const char *const keys[] = {
        "name",           "kind",           "expectation_type",  "config",
        "warn_threshold", "fail_threshold", "critical_threshold"};
    for (size_t i = 0; call->door != DOOR_CLI && i < COUNT_OF(keys); i++)
        if (!yyjson_mut_obj_get(check, keys[i]))
            return invalid(hint(fail(call->arena, ERR_INVALID, "%s is missing", keys[i]),
                                "Give every key that export_suite gives, if only as null."));
    return NULL;
}

Error *check_resolve_source(Call *call, Json *check)
{
    Json *source = json_get(check, "source_connection"), *row = NULL;
    if (!source)
        return NULL;
    TRY(store_row_with(
        call, &row, source,
        "SELECT id FROM connection WHERE name = $name AND (env = $env OR built_in)"));
    if (!row)
        return invalid(hint(fail(call->arena, ERR_INVALID, "there is no connection %s in %s",
                                 json_str(source, "name"), json_str(source, "env")),
                            "Call list_connections for the names."));
    json_put_str(call->doc, check, "source_connection_id", json_str(row, "id"));
    return NULL;
}

static Error *prepare_check(Call *call, const CheckSetting *setting, Json *check)
{
    bool unclassified = yyjson_mut_is_null(yyjson_mut_obj_get(check, "dimension"));
    TRY(check_keys(call, check));
    TRY(check_resolve_source(call, check));
    TRY(check_prepare(call, setting, check));
    if (unclassified)
        json_set(call->doc, check, "dimension", NULL);
    return NULL;
}

Error *suite_import(Call *call, const Json *document, Json **out)
{
    const char *connection_id = json_str(document, "connection_id");
    if (json_int(document, "version", 1) != 1)
        return invalid(fail(call->arena, ERR_INVALID, "only version 1 of the document is known"));
    Error *error = require_datasource(call, connection_id);
    if (error)
        return labelled(error, "suite_import_connection_invalid");
    CheckSetting setting = {0};
    TRY(origin_of(call, connection_id, &setting.origin));
    Json *checks = json_copy(call->doc, json_get(document, "checks"));
    size_t index = 0;
    EACH_ITEM (check, checks) {
        if ((error = prepare_check(call, &setting, check))) {
            error->message = arena_printf(call->arena, "checks[%zu]: %s", index, error->message);
            return error;
        }
        index++;
    }
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(suite_insert(call, document, out));
    EACH_ITEM (check, checks) {
        Json *stored = NULL;
        TRY(check_insert(call, json_str(*out, "id"), check, &stored));
    }
    return txn_commit(&txn);
}
