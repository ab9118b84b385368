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
    return NULL;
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

#define FINAL(count) "coalesce(sum(s." count ") FILTER (WHERE r.status = 'succeeded'), 0) AS " count
#define SUMMARIES(assets)                                                                          \
    "SELECT id, namespace, name, env, description, dbt_id, suite_count,"                           \
    "  suite_count > 0 AS [monitored:bool], " WORST_SEVERITY " AS worst_severity,"                 \
    "  last_known_severity, " EVALUATED " AS checks_total, passed AS checks_passed,"               \
    "  errored AS error_count, skipped AS skip_count, last_run_at,"                                \
    "  errored OR failed_runs AS [has_operational_error:bool], skipped > 0 AS [has_skip:bool],"    \
    "  failed_runs > 0 AS [has_failed_run:bool], active_runs > 0 AS [has_active_run:bool],"        \
    "  cancelled_runs > 0 AS [has_cancelled_run:bool]"                                             \
    " FROM (SELECT a.id, a.namespace, a.name, a.env, a.dbt_id, count(s.id) AS suite_count,"        \
    "   coalesce(a.description, a.dbt_description) AS description,"                                \
    "   " FINAL("passed") ", " FINAL("warned") ", " FINAL("failed") ", " FINAL(                    \
        "critical") ","                                                                            \
                    "   " FINAL("skipped") ", " FINAL(                                             \
                        "errored") ","                                                             \
                                   "   CASE WHEN sum(s.critical) THEN 'critical' WHEN "            \
                                   "sum(s.failed) THEN 'fail'"                                     \
                                   "     WHEN sum(s.warned) THEN 'warn' END AS "                   \
                                   "last_known_severity,"                                          \
                                   "   max(coalesce(r.finished_at, r.created_at)) AS last_run_at," \
                                   "   count(*) FILTER (WHERE r.status = 'failed') AS "            \
                                   "failed_runs,"                                                  \
                                   "   count(*) FILTER (WHERE r.status IN ('queued', 'running')) " \
                                   "AS active_runs,"                                               \
                                   "   count(*) FILTER (WHERE r.status = 'cancelled') AS "         \
                                   "cancelled_runs"                                                \
                                   "  FROM (" assets                                               \
                                   ") a LEFT JOIN suite s ON s.asset_id = a.id" WITH_LATEST_RUN    \
                                   "  GROUP BY a.id) ORDER BY namespace, name"

Error *assets_page(Call *call, Json **rows, int64_t *total)
{
#define MATCHING " FROM asset WHERE :search IS NULL OR instr(lower(name), lower(:search))"
    TRY(store_int(call, total, "SELECT count(*)" MATCHING));
    return store_rows(
        call, rows,
        SUMMARIES("SELECT *" MATCHING " ORDER BY namespace, name LIMIT :limit OFFSET :offset"));
}

Error *asset_summary(Call *call, const char *asset_id, Json **out)
{
    TRY(store_row(call, out, SUMMARIES("SELECT * FROM asset WHERE id = $1"), asset_id));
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
    TRY(store_rows(
        call, &rows,
        "SELECT dimension, checks_total, passed AS checks_passing,"
        "  " EVALUATED " AS checks_evaluated, " HEALTH_SCORE " AS score,"
        "  errored AS error_count, skipped AS skip_count"
        " FROM (SELECT dimension, count(*) AS checks_total," COUNTS_OF(
            "status") "  FROM (SELECT c.dimension, iif(r.status = 'succeeded', c.last_status, NULL)"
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
    TRY(store_rows(
        call, out,
        "SELECT id AS suite_id, name, iif(run_id IS NULL, NULL, json_object("
        "  'run_id', run_id, 'status', status, 'finished_at', finished_at,"
        "  'worst_severity'," IF_FINAL(
            WORST_SEVERITY) ","
                            "  'checks_total'," IF_FINAL(
                                EVALUATED) ","
                                           "  'checks_passed'," IF_FINAL(
                                               "passed") ","
                                                         "  'error_count'," IF_FINAL(
                                                             "errored") ")) AS [latest_run:json]"
                                                                        " FROM (SELECT s.*, r.id "
                                                                        "AS run_id, r.status, "
                                                                        "r.finished_at FROM suite "
                                                                        "s" WITH_LATEST_RUN
                                                                        "WHERE s.asset_id = $1 "
                                                                        "AND" SUITE_VISIBLE(
                                                                            "s.id") ") r"
                                                                                    " ORDER BY "
                                                                                    "name, seq",
        asset_id));
    EACH_ITEM (suite, *out) {
        SuiteLevel level = LEVEL_NONE;
        TRY(suite_level(call, json_str(suite, "suite_id"), &level));
        json_put_str(call->doc, suite, "my_permission", suite_level_name(level));
    }
    return NULL;
}
