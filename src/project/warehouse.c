#include "project/warehouse.h"

#include <string.h>

#include "base/file.h"
#include "project/render.h"

static bool may_name_a_file(const char *text)
{
    static const char *const SIGNS[] = {"read_", ".csv", ".tsv", ".parquet", ".json"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strcasestr(text, SIGNS[i]))
            return true;
    return false;
}

/* External sources, and models that read files themselves: neither need be built yet. */
static Strings sql_naming_files(Call *call)
{
    Arena *arena = call->arena;
    Strings texts = {0};
    const ProjectIndex *index = NULL;
    if (project_index(arena, &index))
        return texts;
    for (size_t i = 0; i < index->nodes.count; i++) {
        const ProjectNode *node = index->nodes.items[i];
        ProjectRelation relation;
        Rendered rendered;
        if (node->kind == PROJECT_SOURCE && !project_relation(arena, index, node, &relation))
            PUSH(arena, &texts, relation.text);
        else if (node->kind == PROJECT_MODEL && !node->python && may_name_a_file(node->text))
            PUSH(arena, &texts,
                 render_node(arena, index, node, NULL, NULL, &rendered) ? node->text
                                                                        : rendered.sql);
    }
    return texts;
}

Error *project_connect(Call *call, const char *target_name, Connection **out)
{
    Arena *arena = call->arena;
    const Project *project = NULL;
    const ProjectTarget *target = NULL;
    if (target_name) {
        TRY(project_open(arena, &project));
        TRY(project_target(arena, project, target_name, &target));
    } else {
        TRY(project_database(arena, &project, &target));
    }
    Json *config = target->output ? json_copy(call->doc, target->output) : json_object(call->doc);
    const char *file = target->database_file.path;
    if (file)
        json_set(call->doc, config, "path", json_string(call->doc, file));
    json_set(
        call->doc, config, "schema",
        json_string(call->doc, target->default_schema ? target->default_schema : target->schema));
    if (target->database)
        json_set(call->doc, config, "database", json_string(call->doc, target->database));
    Datasource source = {.type = target->adapter,
                         .dbt_target = project ? target->name : NULL,
                         .config = config,
                         .folder = project ? project->dir : path_parent(arena, file),
                         .project_sql = project ? sql_naming_files : NULL};
    return connection_open(call, &source, out);
}
