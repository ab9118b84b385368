#include "base/secret.h"
#include "project/installation.h"
#include "registry/catalog.h"
#include "tools/discovery/discovery.h"

Error *complete_model_names(Call *call, Strings *out)
{
    const ProjectIndex *index;
    TRY(project_index(call->arena, &index));
    for (size_t i = 0; i < index->nodes.count; i++)
        if (index->nodes.items[i]->kind == PROJECT_MODEL && index->nodes.items[i]->enabled)
            PUSH(call->arena, out, index->nodes.items[i]->label);
    return NULL;
}

Error *resource_model_content(Call *call, Json **out)
{
    (void)out;
    const ProjectIndex *index;
    const ProjectNode *node;
    TRY(project_index(call->arena, &index));
    TRY(project_node(call->arena, index, arg_str(call, "model_name"), &node));
    if (!(call->text = node->text))
        return fail(call->arena, ERR_NOT_FOUND, "the %s %s has no code that can be read",
                    project_kind_name(node->kind), node->label);
    return NULL;
}

static void put_target(Call *call, Json *config, const Project *project)
{
    const ProjectTarget *target = &(ProjectTarget){0};
    const Error *error = project_target(call->arena, project, NULL, &target);
    json_put_str(call->doc, config, "profile", target->profile);
    json_put_str(call->doc, config, "target", target->name);
    json_put_str(call->doc, config, "adapter", target->adapter);
    json_put_str(call->doc, config, "profiles_dir", target->profiles_dir.path);
    json_put_str(call->doc, config, "database_path", target->database_file.path);
    if (error)
        json_put_str(call->doc, config, "profile_error", secret_scrub(call->arena, error->message));
}

Error *resource_project_config(Call *call, Json **out)
{
    static const char *const groups[][2] = {
        {"cli_tools", "dbt"}, {"discovery_tools", "discovery"}, {"remote_tools", "query"}};
    JsonDoc *doc = call->doc;
    const Project *project;
    TRY(project_open(call->arena, &project));
    Json *config = *out = json_object(doc);
    json_put_str(doc, config, "project_name", project->name);
    json_put_str(doc, config, "dbt_version", project_dbt_version(call->arena, project->dir));
    json_put_str(doc, config, "project_dir", project->dir);
    put_target(call, config, project);
    Json *switches = json_put_object(doc, config, "tool_groups");
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        json_put_bool(doc, switches, groups[i][0], toolset_is_served(groups[i][1], call->door));
    json_put_bool(doc, switches, "semantic_layer_tools", false);
    return NULL;
}
