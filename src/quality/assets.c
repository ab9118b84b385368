#include "quality/assets.h"

#include "auth/gate.h"
#include "base/file.h"
#include "base/text.h"
#include "quality/scores.h"
#include "store/store.h"

Error *asset_upsert(Call *call, const char *connection_id, const TargetInfo *identity,
                    const char **asset_id)
{
    Json *row = NULL;
    /* A manifest and a catalog may spell one relation in different cases. */
    TRY(store_row(call, &row,
                  "UPDATE asset SET last_seen = @now, dbt_id = coalesce($3, dbt_id),"
                  "  namespace = iif($1 GLOB '" DBT_NAMESPACE "*', namespace, $1)"
                  " WHERE id = (SELECT id FROM asset WHERE name = $2 COLLATE NOCASE"
                  "   AND (namespace = $1 AND (name = $2 OR dbt_id = $3)"
                  "     OR (namespace GLOB '" DBT_NAMESPACE "*') <> ($1 GLOB '" DBT_NAMESPACE "*')"
                  "       AND env = (SELECT env FROM connection WHERE id = $4))"
                  "   ORDER BY namespace = $1 DESC, name = $2 DESC LIMIT 1) RETURNING id",
                  identity->namespace, identity->name, identity->unique_id, connection_id));
    if (!row)
        TRY(store_row(call, &row,
                      "INSERT INTO asset (id, namespace, name, dbt_id, connection_id, env,"
                      "  first_seen, last_seen)"
                      " SELECT uuid(), $1, $2, $3, id, env, @now, @now FROM connection"
                      " WHERE id = $4 RETURNING id",
                      identity->namespace, identity->name, identity->unique_id, connection_id));
    *asset_id = json_str(row, "id");
    return identity->tags
               ? store_exec(call,
                            "UPDATE asset SET warehouse_tags = nullif($2, '{}') WHERE id = $1",
                            *asset_id, json_text(call->arena, identity->tags))
               : NULL;
}

bool node_is_relation(const DbtNode *node)
{
    return (node_is_refable(node) || node_is(node, "source")) &&
           !text_is(node->materialized, "ephemeral");
}

Error *asset_of_node(Call *call, const char *connection_id, const char *namespace,
                     const DbtNode *node, const char **asset_id)
{
    Relation relation = {node->database, node->schema, node->alias ? node->alias : node->name};
    TargetInfo identity = {namespace, relation_label(call->arena, relation), node->id};
    TRY(asset_upsert(call, connection_id, &identity, asset_id));
    return store_exec(call,
                      "UPDATE asset SET dbt_description = $2"
                      " WHERE id = $1 AND dbt_description IS NOT $2",
                      *asset_id, node->description);
}

const TargetInfo *identity_unopened(Call *call, const Origin *origin, const Json *spec)
{
    TargetInfo *identity = NEW(call->arena, TargetInfo);
    const char *schema = json_str(spec, json_get(spec, "schema") ? "schema" : "namespace");
    const char *path = json_str(spec, json_get(spec, "path") ? "path" : "prefix");
    if (json_str(spec, "table")) {
        identity->namespace = origin_namespace(call, origin);
        identity->name = relation_label(
            call->arena, (Relation){json_str(spec, "catalog"), schema, json_str(spec, "table")});
    } else if (origin->access) {
        identity->namespace = origin->file_root;
        identity->name = path ? path : "";
    } else {
        identity->namespace = "file://";
        identity->name = path_absolute(call->arena, origin->file_root, path ? path : ".");
    }
    return identity;
}

/* Sums up the assets of a table named `chosen`. A run that is not final adds only its flags. */
#define SUMMARIES                                                                                  \
    " SELECT id, namespace, name, env, description, dbt_id, suite_count,"                          \
    "  suite_count > 0 AS [monitored:bool], CASE WHEN critical THEN 'critical'"                    \
    "    WHEN failed THEN 'fail' WHEN warned THEN 'warn' END AS worst_severity,"                   \
    "  last_known_severity, " EVALUATED " AS checks_total, passed AS checks_passed,"               \
    "  errored AS error_count, skipped AS skip_count, last_run_at,"                                \
    "  errored OR failed_runs AS [has_operational_error:bool], skipped > 0 AS [has_skip:bool],"    \
    "  failed_runs > 0 AS [has_failed_run:bool], active_runs > 0 AS [has_active_run:bool],"        \
    "  cancelled_runs > 0 AS [has_cancelled_run:bool]"                                             \
    " FROM (SELECT a.id, a.namespace, a.name, a.env, a.dbt_id, count(s.id) AS suite_count,"        \
    "   coalesce(a.description, a.dbt_description) AS description,"                                \
    "   sum(iif(final, s.passed, 0)) AS passed, sum(iif(final, s.warned, 0)) AS warned,"           \
    "   sum(iif(final, s.failed, 0)) AS failed, sum(iif(final, s.critical, 0)) AS critical,"       \
    "   sum(iif(final, s.skipped, 0)) AS skipped, sum(iif(final, s.errored, 0)) AS errored,"       \
    "   CASE WHEN sum(s.critical) THEN 'critical' WHEN sum(s.failed) THEN 'fail'"                  \
    "     WHEN sum(s.warned) THEN 'warn' END AS last_known_severity,"                              \
    "   max(coalesce(r.finished_at, r.created_at)) AS last_run_at,"                                \
    "   count(*) FILTER (WHERE r.status = 'failed') AS failed_runs,"                               \
    "   count(*) FILTER (WHERE r.status IN ('queued', 'running')) AS active_runs,"                 \
    "   count(*) FILTER (WHERE r.status = 'cancelled') AS cancelled_runs"                          \
    "  FROM chosen a LEFT JOIN suite s ON s.asset_id = a.id" WITH_LATEST_RUN                       \
    "  GROUP BY a.id) ORDER BY namespace, name"

Error *assets_page(Call *call, Json **rows, int64_t *total)
{
#define MATCHING " FROM asset WHERE :search IS NULL OR instr(lower(name), lower(:search))"
    TRY(store_int(call, total, "SELECT count(*)" MATCHING));
    return store_rows(call, rows,
                      "WITH chosen AS (SELECT *" MATCHING
                      " ORDER BY namespace, name LIMIT :limit OFFSET :offset)" SUMMARIES);
}

Error *asset_summary(Call *call, const char *asset_id, Json **out)
{
    TRY(store_row(call, out, "WITH chosen AS (SELECT * FROM asset WHERE id = $1)" SUMMARIES,
                  asset_id));
    return *out ? NULL
                : hint(labelled(fail(call->arena, ERR_NOT_FOUND, "asset %s not found", asset_id),
                                "asset_not_found"),
                       "Call list_assets for the ids.");
}

Error *asset_scorecard(Call *call, const char *asset_id, Json **out)
{
    static const char *const dimensions[] = {"accuracy",  "completeness", "consistency",
                                             "integrity", "timeliness",   "uniqueness",
                                             "validity"};
    Json *rows = NULL;
    TRY(store_rows(call, &rows,
                   "SELECT dimension, checks_total, passed AS checks_passing,"
                   "  " EVALUATED " AS checks_evaluated, " HEALTH_SCORE " AS score,"
                   "  errored AS error_count, skipped AS skip_count"
                   " FROM (SELECT dimension, count(*) AS checks_total," STATUS_COUNTS
                   "  FROM (SELECT c.dimension, iif(final, c.last_status, NULL)"
                   "     AS status FROM suite s" WITH_LATEST_RUN
                   "   JOIN dq_check c ON c.suite_id = s.id AND c.archived_at IS NULL"
                   "   WHERE s.asset_id = $1) GROUP BY dimension) ORDER BY dimension",
                   asset_id));
    *out = json_object(call->doc);
    Json *covered = json_put_array(call->doc, *out, "covered");
    Json *uncovered = json_put_array(call->doc, *out, "uncovered");
    Strings found = {0};
    int64_t unclassified = 0;
    EACH_ITEM (row, rows) {
        if (json_str(row, "dimension")) {
            PUSH(call->arena, &found, json_str(row, "dimension"));
            json_add(covered, row);
        } else {
            unclassified = json_int(row, "checks_total", 0);
        }
    }
    for (size_t i = 0; i < COUNT_OF(dimensions); i++)
        if (!strings_have(&found, dimensions[i]))
            json_add(uncovered, json_string(call->doc, dimensions[i]));
    json_put_int(call->doc, *out, "unclassified_checks", unclassified);
    return NULL;
}

Error *asset_suites(Call *call, const char *asset_id, Json **out)
{
    TRY(store_rows(call, out,
                   "SELECT s.id AS suite_id, name, iif(r.id IS NULL, NULL, json_object("
                   "  'run_id', r.id, 'status', r.status, 'finished_at', r.finished_at,"
                   "  'worst_severity', iif(final, s.worst_severity, NULL),"
                   "  'checks_total', iif(final, s.evaluated, NULL),"
                   "  'checks_passed', iif(final, s.passed, NULL),"
                   "  'error_count', iif(final, s.errored, NULL))) AS [latest_run:json]"
                   " FROM suite s" WITH_LATEST_RUN
                   " WHERE s.asset_id = $1 AND" SUITE_VISIBLE("s.id") "ORDER BY name, s.seq",
                   asset_id));
    EACH_ITEM (suite, *out) {
        SuiteLevel level = LEVEL_NONE;
        TRY(suite_level(call, json_str(suite, "suite_id"), &level));
        json_put_str(call->doc, suite, "my_permission", suite_level_name(level));
    }
    return NULL;
}
