#include "auth/gate.h"
#include "automation/automation.h"
#include "automation/pipeline.h"
#include "base/text.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"

#define NEAR_MISS_HOURS "48"

Error *tool_list_trigger_bindings(Call *call, Json **out)
{
    Json *rows;
    TRY(store_rows(call, &rows,
                   "SELECT" BINDING_COLUMNS
                   "FROM trigger_binding WHERE coalesce(suite_id = :suite_id, 1)"
                   " AND coalesce(provider = :provider, 1) AND coalesce(env = :env, 1)"
                   " AND" SUITE_VISIBLE("suite_id") "ORDER BY seq DESC"));
    Page page = page_of(call, rows);
    *out = page_bare(&page);
    return NULL;
}

static Error *add_warnings(Call *call, Json *binding)
{
    Json *warnings;
    TRY(binding_warnings(call, binding, &warnings));
    json_put(call->doc, binding, "warnings", warnings);
    return json_true(binding, "enabled") ? automation_note_if_stopped(call, "Bindings fire") : NULL;
}

/* The gate found it a moment ago. */
static Error *binding_gone(Call *call)
{
    return labelled(fail(call->arena, ERR_NOT_FOUND, "the binding was deleted"),
                    "trigger_binding_not_found");
}

Error *tool_create_trigger_binding(Call *call, Json **out)
{
    const char *pipeline = text_trim(call->arena, arg_str(call, "pipeline_or_dag_id"));
    if (!*pipeline)
        return labelled(fail(call->arena, ERR_INVALID, "pipeline_or_dag_id is blank"),
                        "trigger_binding_invalid");
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(
        call, out,
        "INSERT INTO trigger_binding (id, provider, pipeline_or_dag_id, env, suite_id, enabled,"
        "  created_at, updated_at) VALUES (uuid(), :provider, $1, :env, :suite_id, :enabled, @now, "
        "@now)"
        " ON CONFLICT DO NOTHING RETURNING" BINDING_COLUMNS,
        pipeline));
    if (!*out)
        return labelled(
            hint(fail(call->arena, ERR_CONFLICT, "the suite is already bound to %s in %s", pipeline,
                      arg_str(call, "env")),
                 "That binding may be disabled: see list_trigger_bindings."),
            "trigger_binding_conflict");
    TRY(audit_record(call, "trigger_binding.create", json_str(*out, "id"), NULL, *out));
    TRY(add_warnings(call, *out));
    return txn_commit(&txn);
}

Error *tool_update_trigger_binding(Call *call, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(call, out,
                  "UPDATE trigger_binding SET enabled = :enabled, updated_at = @now"
                  " WHERE id = :binding_id RETURNING" BINDING_COLUMNS));
    if (!*out)
        return binding_gone(call);
    TRY(audit_record(call, "trigger_binding.update", json_str(*out, "id"), NULL, *out));
    TRY(add_warnings(call, *out));
    return txn_commit(&txn);
}

Error *tool_delete_trigger_binding(Call *call, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(
        call, out,
        "DELETE FROM trigger_binding WHERE id = :binding_id RETURNING 1 AS [deleted:bool],"
        "  id AS binding_id, provider, pipeline_or_dag_id, env, suite_id"));
    if (!*out)
        return binding_gone(call);
    TRY(audit_record(call, "trigger_binding.delete", arg_str(call, "binding_id"), *out, NULL));
    return txn_commit(&txn);
}

Error *tool_get_near_misses(Call *call, Json **out)
{
    Json *rows;
    TRY(store_rows(
        call, &rows,
        "SELECT * FROM near_miss m"
        " WHERE (julianday(@now) - julianday(last_observed_at)) * 24 <= " NEAR_MISS_HOURS
        " AND EXISTS (SELECT 1 FROM trigger_binding WHERE enabled AND provider = m.provider"
        "   AND pipeline_or_dag_id = m.pipeline_or_dag_id AND env = m.binding_env"
        "   AND coalesce(suite_id = :suite_id, 1) AND" SUITE_VISIBLE(
            "suite_id") ")"
                        " ORDER BY last_observed_at DESC"));
    TRY(store_row(call, out, "SELECT " NEAR_MISS_HOURS " AS window_hours"));
    Page page = page_of(call, rows);
    page_put(&page, *out, "near_misses");
    return NULL;
}
