/* Tables and views, by their own names or by those of dbt's nodes. */
#include "artifacts/snapshot.h"
#include "base/file.h"
#include "base/first.h"
#include "base/text.h"
#include "project/render.h"
#include "quality/engine/source.h"

const char *origin_adapter(Arena *arena, const Origin *origin)
{
    const Project *project = NULL;
    const ProjectTarget *target = NULL;
    if (origin->database)
        return origin->database->type;
    return origin->file_root || project_database(arena, &project, &target) ? "duckdb"
                                                                           : target->adapter;
}

const char *origin_namespace(Call *call, const Origin *origin)
{
    Arena *arena = call->arena;
    const Json *config = origin->database ? origin->database->config : NULL;
    const char *file = json_str(config, "path");
    const Project *project = NULL;
    const ProjectTarget *target = NULL;
    if (origin->database && file) {
        file = path_absolute(arena, origin->database->folder, file);
    } else if (!origin->database && !project_database(arena, &project, &target)) {
        config = target->output;
        file = target->database_file.path;
    }
    const char *host = json_str(config, json_get(config, "account") ? "account" : "host");
    const char *address = file ? file : host ? host : "";
    int64_t port = json_int(config, "port", 0);
    return arena_printf(arena, "%s://%s%s", origin_adapter(arena, origin), address,
                        port ? arena_printf(arena, ":%d", (int)port) : "");
}

static Error *from_catalog(Target *target, Relation wanted, Source *out, TargetInfo *info)
{
    Arena *arena = target->call->arena;
    Table table;
    TRY(catalog_table(target->connection, wanted, &table));
    out->from = sql_relation(arena, table.relation);
    for (size_t i = 0; i < table.columns.count; i++)
        source_add(arena, out, table.columns.items[i]);
    info->relation = table.relation;
    info->tags = catalog_tags(target->connection, table.relation);
    info->name = relation_label(arena, table.relation);
    return NULL;
}

static Error *from_query(Target *target, const char *query, Source *out)
{
    const Sql *admitted = NULL;
    TRY(connection_admit(target->connection, query, &admitted));
    return source_describe(target, SQL(target->call->arena, "({})", admitted), out);
}

/* Where a naming macro is beyond plain Jinja, the manifest has dbt's answer. */
static Error *relation_of(Arena *arena, const ProjectIndex *index, const ProjectNode *node,
                          ProjectRelation *out)
{
    Error *error = project_relation(arena, index, node, out);
    const Snapshot *snapshot = NULL;
    if (!error || !render_declined(error))
        return error;
    const DbtNode *parsed = snapshot_current(arena, index->project->target_dir.path, &snapshot)
                                ? NULL
                                : snapshot_node(snapshot, node->id);
    if (!parsed || !parsed->alias)
        return hint(error, "Run dbt once, so that its manifest names the table.");
    *out = (ProjectRelation){parsed->database, parsed->schema, parsed->alias};
    return NULL;
}

static Error *from_node(Target *target, const ProjectIndex *index, const ProjectNode *node,
                        Source *out, TargetInfo *info)
{
    Arena *arena = target->call->arena;
    ProjectRelation named;
    TRY(relation_of(arena, index, node, &named));
    info->unique_id = node->id;
    info->relation = (Relation){named.database, named.schema, named.identifier};
    info->name = relation_label(arena, info->relation);
    if (named.ephemeral) {
        Rendered rendered;
        TRY(render_node(arena, index, node, NULL, NULL, &rendered));
        return from_query(target, rendered.sql, out);
    }
    Error *error = from_catalog(target, info->relation, out, info);
    if (!error || error->code != ERR_NOT_FOUND)
        return error;
    if (node->kind != PROJECT_SOURCE)
        return hint(fail(arena, ERR_NOT_FOUND, "%s is not built: there is no table %s", node->label,
                         info->name),
                    "Build it with dbt_build.");
    /* A source may stand for a file. */
    return named.text &&
                   !from_query(target, arena_printf(arena, "SELECT * FROM %s", named.text), out)
               ? NULL
               : error;
}

Error *table_find(Target *target, const Json *spec, Source *out, TargetInfo *info)
{
    Arena *arena = target->call->arena;
    const char *name = json_str(spec, "table");
    Relation wanted = {json_str(spec, "catalog"),
                       FIRST_OF(json_str(spec, "schema"), json_str(spec, "namespace")), name};
    info->namespace = origin_namespace(target->call, &target->origin);
    if (wanted.database || wanted.schema)
        return from_catalog(target, wanted, out, info);

    const ProjectIndex *index = NULL;
    const ProjectNode *node = NULL;
    if (!target->origin.database && !project_index(arena, &index) &&
        !project_node(arena, index, name, &node) && node->kind <= PROJECT_SOURCE)
        return from_node(target, index, node, out, info);
    if (relation_parse(arena, name, &wanted))
        wanted = (Relation){.name = name};
    return from_catalog(target, wanted, out, info);
}
