#include "quality/suites.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "quality/assets.h"
#include "quality/classify.h"
#include "quality/connections.h"
#include "quality/incidents.h"
#include "quality/record.h"
#include "quality/suite_checks.h"
#include "store/audit.h"
#include "store/store.h"

#define SUITE_COLUMNS                                                                              \
    "id, name, description, connection_id, target AS [target:json], asset_id,"                     \
    " column_policy AS [column_policy:json], dbt_key"

Error *suite_load(Call *call, const char *suite_id, Json **out)
{
    TRY(store_row(call, out, "SELECT " SUITE_COLUMNS " FROM suite WHERE id = $1", suite_id));
    return *out ? NULL
                : labelled(fail(call->arena, ERR_NOT_FOUND, "suite %s not found", suite_id),
                           "suite_not_found");
}

Error *suite_insert(Call *call, const Json *fields, Json **out)
{
    TRY(require_datasource(call, json_str(fields, "connection_id")));
    TRY(local_connection_refresh(call));
    TRY(store_row_with(call, out, fields,
                       "INSERT INTO suite (id, name, description, connection_id, created_by,"
                       "  created_at, updated_at)"
                       " VALUES (uuid(), $name, $description, $connection_id, @user, @now, @now)"
                       " RETURNING " SUITE_COLUMNS));
    return audit_record(call, "suite.create", json_str(*out, "id"), NULL, *out);
}

const TargetInfo *target_peek(Call *call, const Origin *origin, const Json *spec)
{
    AUTO(target_close) Target *target = NULL;
    Error *error = target_open(call, origin, spec, &target);
    if (!error)
        return target_info(target);
    error = source_error(call, origin, error);
    call_note(call,
              "The target could not be read just now, so nothing was checked against it: %s%s%s",
              error->message, error->hint ? " " : "", error->hint ? error->hint : "");
    return NULL;
}

/* A later run may start in another folder. */
static void anchor_paths(Call *call, Json *spec)
{
    const char *key = json_get(spec, "pattern") ? "prefix" : "path", *path = json_str(spec, key);
    if (!path && !json_get(spec, "pattern"))
        return;
    const char *absolute = path_absolute(call->arena, NULL, path ? path : ".");
    if (path && text_ends(path, "/") && !text_ends(absolute, "/")) /* or in/ would take in_old */
        absolute = arena_printf(call->arena, "%s/", absolute);
    json_set(call->doc, spec, key, json_string(call->doc, absolute));
}

Error *suite_check_target(Call *call, const char *connection_id, const Json *spec,
                          CheckedTarget *out)
{
    Origin origin;
    TRY(origin_of(call, connection_id, &origin));
    TRY(admit_target(call, &origin, spec));
    TRY(target_validate(call, &origin, spec));
    out->spec = json_copy(call->doc, spec);
    if (!origin.database && !origin.file_root)
        anchor_paths(call, out->spec);
    out->identity = target_peek(call, &origin, out->spec);
    out->opened = out->identity != NULL;
    if (!out->opened)
        out->identity = identity_unopened(call, &origin, out->spec);
    return NULL;
}

static Error *check_fit(Call *call, const Json *suite, const CheckedTarget *target)
{
    Origin origin;
    Json *checks = NULL;
    TRY(origin_of(call, json_str(suite, "connection_id"), &origin));
    TRY(store_rows_with(call, &checks, suite,
                        "SELECT " CHECK_COLUMNS " FROM dq_check"
                        " WHERE suite_id = $id AND archived_at IS NULL ORDER BY seq"));
    Strings misfits = {0};
    EACH_ITEM (check, checks) {
        CheckTraits traits;
        Error *error = check_validate(call, check, &origin, target->spec, NULL, &traits);
        if (error)
            return labelled(fail(call->arena, ERR_INVALID,
                                 "the check %s cannot run on that target: %s",
                                 json_str(check, "name"), error->message),
                            "suite_target_invalid");
        if (target->opened && misfits.count < SAMPLE_LIMIT &&
            check_validate(call, check, &origin, target->spec, &target->identity->columns, &traits))
            PUSH(call->arena, &misfits, json_str(check, "name"));
    }
    if (misfits.count)
        call_note(call, "These checks do not fit the target's columns, and will give errors: %s.",
                  text_join(call->arena, &misfits, ", "));
    return NULL;
}

static Error *start_afresh(Call *call, const char *suite_id)
{
    TRY(store_exec(call, "UPDATE suite SET retargeted_at = @now WHERE id = $1", suite_id));
    TRY(store_exec(call,
                   "DELETE FROM baseline"
                   " WHERE check_id IN (SELECT id FROM dq_check WHERE suite_id = $1)",
                   suite_id));
    TRY(store_exec(call,
                   "UPDATE dq_check SET last_status = NULL, last_run_at = NULL WHERE suite_id = $1",
                   suite_id));
    TRY(suite_recount(call, suite_id));
    return incidents_retire(call, suite_id, NULL, "The suite was given another target.");
}

Error *suite_set_target(Call *call, const Json *suite, const CheckedTarget *target)
{
    const Json *old = json_get(suite, "target");

    if (old && yyjson_mut_equals((Json *)old, target->spec))
        return NULL;
    if (json_get(suite, "dbt_key"))
        return hint(
            labelled(fail(call->arena, ERR_CONFLICT,
                          "this suite holds dbt's tests of one resource, so its target is fixed"),
                     "suite_target_invalid"),
            "Make another suite with quality_check or import_suite.");
    TRY(check_fit(call, suite, target));
    const char *asset_id = NULL;
    TRY(asset_upsert(call, json_str(suite, "connection_id"), target->identity, &asset_id));
    /* Two patterns in one folder are one asset, and still other data. */
    bool moved = old && (!text_is(asset_id, json_str(suite, "asset_id")) ||
                         !text_is(json_text(call->arena, json_get(old, "pattern")),
                                  json_text(call->arena, json_get(target->spec, "pattern"))));
    TRY(store_exec_with(call, suite,
                        "UPDATE suite SET target = $1, asset_id = $2, updated_at = @now"
                        " WHERE id = $id",
                        json_text(call->arena, target->spec), asset_id));
    return moved ? start_afresh(call, json_str(suite, "id")) : NULL;
}

Error *suite_policy(Call *call, const char *suite_id, Json **out)
{
    return store_row(
        call, out,
        "SELECT id AS suite_id, column_policy IS NOT NULL AS [configured:bool],"
        "  column_policy ->> 'identifier_column' AS identifier_column,"
        "  coalesce(column_policy -> 'pii_columns', '[]') AS [pii_columns:json],"
        "  coalesce(column_policy ->> 'require_classification', 0) AS [require_classification:bool]"
        " FROM suite WHERE id = $1",
        suite_id);
}

Error *suite_set_policy(Call *call, const char *suite_id, const Json *fields, Json **out)
{
    Arena *arena = call->arena;
    Strings given = json_strings(arena, json_get(fields, "pii_columns")), kept = {0};
    Map seen = {0};
    for (size_t i = 0; i < given.count; i++) {
        const char *name = text_trim(arena, given.items[i]);
        if (*name && map_add(arena, &seen, text_lower(arena, name)))
            PUSH(arena, &kept, name);
    }
    const char *identifier = json_str(fields, "identifier_column");
    identifier = identifier ? text_trim(arena, identifier) : "";
    if (*identifier && (!map_add(arena, &seen, text_lower(arena, identifier)) ||
                        name_signal(arena, identifier) == SIGNAL_PII))
        return hint(
            labelled(fail(arena, ERR_INVALID, "%s is personal data, so it cannot be the identifier",
                          identifier),
                     "column_policy_invalid"),
            "The identifier is shown unmasked. Choose a key such as an order's id.");
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *before = NULL;
    TRY(suite_policy(call, suite_id, &before));
    TRY(store_exec(call,
                   "UPDATE suite SET updated_at = @now, column_policy = json_set("
                   "  coalesce(column_policy, '{}'), '$.pii_columns', json($2),"
                   "  '$.identifier_column', nullif($3, '')) WHERE id = $1",
                   suite_id, json_text(arena, json_string_array(call->doc, &kept)), identifier));
    TRY(suite_policy(call, suite_id, out));
    TRY(audit_record(call, "suite.set_policy", suite_id, before, *out));
    return txn_commit(&txn);
}
