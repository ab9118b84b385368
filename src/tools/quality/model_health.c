#include "analysis/health.h"
#include "registry/handler.h"

static void put_downstream(Call *call, const ProjectIndex *index, const ProjectNode *node,
                           Json *result)
{
    GraphWalk walk = graph_walk(call->arena, &index->graph, &(Vertex){(Vertex)node->position}, 1,
                                GRAPH_DOWNSTREAM, 0);
    Json *labels = json_array(call->doc);
    for (size_t i = 0; i < walk.count; i++) {
        const ProjectNode *reader = index->nodes.items[walk.items[i].vertex];
        if (reader->kind != PROJECT_TEST)
            json_add(labels, json_string(call->doc, reader->label));
    }
    Page page = page_of(call, labels);
    page_put(&page, result, "downstream");
}

Error *tool_model_health(Call *call, Json **out)
{
    const ProjectIndex *index;
    const ProjectNode *node;
    TRY(project_index(call->arena, &index));
    TRY(project_node(call->arena, index, arg_str(call, "model"), &node));
    if (!node->enabled)
        return fail(call->arena, ERR_CONFLICT, "%s is disabled, so dbt neither builds nor tests it",
                    node->label);
    TRY(model_health(call, index, node, out));
    put_downstream(call, index, node, *out);
    return NULL;
}
