#include "analysis/column_pairs.h"

#include "base/text.h"

static bool is_ephemeral(const LineageNode *node)
{
    return node->project && text_is(node->project->materialized, "ephemeral");
}

/* The columns of `upstream` that feed this one. False if there may be more. */
static bool find_feeders(Arena *arena, const LineageNode *upstream, const LineageColumn *column,
                         Strings *feeders)
{
    VEC(const LineageColumn *) pending = {0};
    Map seen = {0};
    PUSH(arena, &pending, column);
    while (pending.count) {
        column = pending.items[--pending.count];
        if (!column || column->unresolved)
            return false;
        for (size_t i = 0; i < column->inputs.count; i++) {
            const LineageInput *input = &column->inputs.items[i];
            if (input->kind == FLOW_CONDITION ||
                !map_add(arena, &seen,
                         arena_printf(arena, "%s %s", input->node->id, input->column)))
                continue;
            if (input->node == upstream)
                PUSH(arena, feeders, input->column);
            else if (is_ephemeral(input->node))
                PUSH(arena, &pending, lineage_column(input->node, input->column));
        }
    }
    return true;
}

Error *column_pairs(Call *call, Lineage *lineage, const char *upstream_id,
                    const char *downstream_id, Json **out)
{
    const LineageNode *upstream = lineage_node(lineage, upstream_id);
    LineageNode *downstream = lineage_node(lineage, downstream_id);
    *out = NULL;
    if (!upstream || !downstream)
        return NULL;
    TRY(lineage_resolve(lineage, &(LineageNodes){&downstream, 1, 1}));
    if (downstream->open || !downstream->sql)
        return NULL;
    Json *pairs = json_array(call->doc);
    for (size_t i = 0; i < downstream->columns.count; i++) {
        const LineageColumn *column = &downstream->columns.items[i];
        Strings feeders = {0};
        if (!find_feeders(call->arena, upstream, column, &feeders))
            return NULL;
        for (size_t j = 0; j < feeders.count; j++) {
            const char *pair[] = {feeders.items[j], column->name};
            json_add(pairs, json_string_array(call->doc, &(Strings){pair, 2, 2}));
        }
    }
    *out = pairs;
    return NULL;
}
