#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active.h"
#include "tools/artifacts/answers.h"
#include "tools/artifacts/display.h"

static Json *dependency_json(JsonDoc *doc, const Snapshot *snapshot, GraphStep step)
{
    const DbtNode *node = snapshot->nodes.items[step.vertex];
    Json *item = json_object(doc);
    put_node_identity(doc, item, node);
    json_put_int(doc, item, "depth", step.depth);
    json_put_str_if(doc, item, "original_file_path", node->original_file_path);
    json_put_str_if(doc, item, "patch_path", node->patch_path);
    json_put_str_if(doc, item, "database", node->database);
    json_put_str_if(doc, item, "schema", node->schema);
    json_put_str_if(doc, item, "materialized", node->materialized);
    return item;
}

static Json *answer_json(JsonDoc *doc, const char *id, GraphDirection direction, Json *items,
                         size_t count)
{
    Json *answer = json_object(doc);
    json_put_str(doc, answer, "resource_id", id);
    json_put_str(doc, answer, "direction", direction == GRAPH_UPSTREAM ? "upstream" : "downstream");
    json_put(doc, answer, "dependencies", items);
    json_put_int(doc, answer, "count", (int64_t)count);
    return answer;
}

Json *all_dependencies_json(Call *call, const Snapshot *snapshot, const DbtNode *node,
                            GraphDirection direction)
{
    GraphWalk walk = graph_walk(call->arena, &snapshot->graph, &node->vertex, 1, direction, 0);
    Json *items = json_array(call->doc);
    for (size_t i = 0; i < walk.count; i++)
        json_add(items, dependency_json(call->doc, snapshot, walk.items[i]));
    return answer_json(call->doc, node->id, direction, items, walk.count);
}

static void put_in_build_order(Call *call, Lineage *lineage)
{
    const Snapshot *snapshot = lineage->snapshot;
    GraphWalk *walk = &lineage->walk;
    Vertices members = {0};
    GraphStep *by_vertex = arena_alloc_raw(call->arena, snapshot->nodes.count * sizeof *by_vertex);
    for (size_t i = 0; i < walk->count; i++) {
        PUSH(call->arena, &members, walk->items[i].vertex);
        by_vertex[walk->items[i].vertex] = walk->items[i];
    }
    Vertices order = graph_order(call->arena, &snapshot->graph, &members);
    for (size_t i = 0; i < order.count; i++)
        walk->items[i] = by_vertex[order.items[i]];
    Vertices cycle = graph_cycle(call->arena, &snapshot->graph, &members);
    if (cycle.count)
        call_note(call, "No true build order exists: %s depends on itself, through a cycle of %zu.",
                  snapshot->nodes.items[cycle.items[0]]->id, cycle.count);
}

static void display(Call *call, const Lineage *lineage, const Json *items)
{
    const char *format = arg_str(call, "format");
    Strings hidden = arg_strings(call, "hide");
    if (!lineage->start)
        display_rows(call, items, "", "");
    else if (format && !text_is(format, "table"))
        call->display = lineage_drawing(call->arena, lineage, format, &hidden);
    else
        display_rows(call, items, "depth unique_id materialized original_file_path", "None.");
}

Error *tool_dbt_tools_query_dependencies(Call *call, Json **out)
{
    bool upstream = text_is(arg_str(call, "direction"), "upstream");
    bool build_order = upstream && arg_bool(call, "buildOrder");
    Lineage lineage = {.direction = upstream ? GRAPH_UPSTREAM : GRAPH_DOWNSTREAM};
    TRY(active_snapshot(call, &lineage.snapshot));
    Error *unknown = node_argument(call, lineage.snapshot, &lineage.start);
    if (unknown)
        note_unknown_node(call, unknown);
    else
        lineage.walk = graph_walk(call->arena, &lineage.snapshot->graph, &lineage.start->vertex, 1,
                                  lineage.direction, (size_t)arg_int(call, "depth", 0));
    if (build_order)
        put_in_build_order(call, &lineage);

    Page page = page_open(call, lineage.walk.count);
    while (page_wants(&page))
        page_add(&page,
                 dependency_json(call->doc, lineage.snapshot, lineage.walk.items[page.next]));
    *out = answer_json(call->doc, unknown ? arg_str(call, "uniqueId") : lineage.start->id,
                       lineage.direction, page_items(&page), page.total);
    if (build_order)
        json_put_bool(call->doc, *out, "build_order", true);
    put_notes(call, *out);
    display(call, &lineage, page.items);
    return NULL;
}
