#include <string.h>

#include "analysis/trace.h"
#include "base/buf.h"
#include "base/table.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active_lineage.h"
#include "tools/artifacts/answers.h"

enum { SIDE_LIST_BYTES = 3500, DEEPEST_INDENT = 40 };

static const char *const kinds[] = {"copy", "derived", "condition"};
static const char *const throughs[] = {"column", "rows", "unresolved"};

static Error *find_starts(Call *call, Lineage *lineage, LineageNodes *starts)
{
    LineageNode *node;
    if (!text_is(arg_str(call, "model"), "*")) {
        TRY(lineage_find(lineage, arg_str(call, "model"), &node));
        PUSH(call->arena, starts, node);
        return NULL;
    }
    if (arg_str(call, "column"))
        return hint(fail(call->arena, ERR_INVALID, "a column needs one model, not *"),
                    "Name the model, or leave the column out.");
    const LineageNodes *nodes = lineage_nodes(lineage);
    for (size_t i = 0; i < nodes->count; i++)
        if (!text_is(nodes->items[i]->type, "test") && !text_is(nodes->items[i]->type, "exposure"))
            PUSH(call->arena, starts, nodes->items[i]);
    return NULL;
}

/* Without a copy, since a project has thousands of edges and their texts outlive the reply. */
static void put_shared(JsonDoc *doc, Json *object, const char *key, const char *text)
{
    yyjson_mut_obj_add_val(doc, object, key,
                           text ? yyjson_mut_str(doc, text) : yyjson_mut_null(doc));
}

static Json *edge_json(Call *call, const TraceEdge *edge, bool is_mention)
{
    JsonDoc *doc = call->doc;
    Json *item = json_object(doc);
    const LineageNode *reader = edge->to->node;
    put_shared(doc, item, "from", edge->from->label);
    if (is_mention) {
        put_shared(doc, item, "model", reader->label);
    } else {
        put_shared(doc, item, "to", edge->to->label);
        put_shared(doc, item, "kind", kinds[edge->input.kind]);
        put_shared(doc, item, "expression", lineage_expression(call->arena, reader, &edge->input));
    }
    put_shared(doc, item, "file", reader->file);
    json_put(doc, item, "line", edge->input.line ? yyjson_mut_int(doc, edge->input.line) : NULL);
    return item;
}

static Json *effects_json(JsonDoc *doc, const TraceEffects *effects)
{
    Json *list = json_array(doc);
    for (size_t i = 0; i < effects->count; i++) {
        const TraceEffect *effect = &effects->items[i];
        Json *item = json_add_object(doc, list);
        json_put_str(doc, item, "name", effect->name);
        json_put_str(doc, item, "model", effect->model);
        json_put_str_if(doc, item, "column", effect->column);
        json_put_str(doc, item, "through", throughs[effect->through]);
    }
    return list;
}

static Json *side_lists(Call *call, const Trace *trace)
{
    JsonDoc *doc = call->doc;
    Json *lists = json_object(doc), *unresolved = json_put_array(doc, lists, "unresolved");
    for (size_t i = 0; i < trace->unresolved.count; i++) {
        const TraceGap *gap = &trace->unresolved.items[i];
        Json *item = json_add_object(doc, unresolved);
        json_put_str(doc, item, "model", gap->node->label);
        json_put_str_if(doc, item, "column", gap->column);
        json_put_str(doc, item, "reason", gap->reason);
    }
    Json *mentions = json_put_array(doc, lists, "mentions");
    for (size_t i = 0; i < trace->mentions.count; i++)
        json_add(mentions, edge_json(call, &trace->mentions.items[i], true));
    json_put(doc, lists, "tests", effects_json(doc, &trace->tests));
    json_put(doc, lists, "exposures", effects_json(doc, &trace->exposures));
    json_put(doc, lists, "semantic_models", effects_json(doc, &trace->semantic_models));
    return lists;
}

/* `offset` is for the edges alone, so that no page looks free of gaps. Gives the bytes used. */
static size_t put_side_lists(Call *call, const Json *lists, Json *result)
{
    size_t used = 0;
    bool is_whole = arg(call, "limit") || call->door == DOOR_CLI;
    Json *counts = json_object(call->doc);
    EACH_MEMBER (key, list, lists) {
        Json *kept = json_put_array(call->doc, result, key);
        size_t bytes = 0, total = yyjson_mut_arr_size(list);
        EACH_ITEM (item, list)
            if (is_whole || bytes < SIDE_LIST_BYTES) {
                bytes += is_whole ? 0 : strlen(json_text(call->arena, item)) + 1;
                json_add(kept, json_copy(call->doc, item));
            }
        if (yyjson_mut_arr_size(kept) < total)
            call_note(call, "Showing %zu of %zu %s. With any limit, all of them are listed.",
                      yyjson_mut_arr_size(kept), total, key);
        json_put_int(call->doc, counts, key, (int64_t)total);
        used += bytes;
    }
    json_put(call->doc, result, "counts", counts);
    return used;
}

typedef struct {
    Buf text;
    const Trace *trace;
    Map drawn;
} Tree;

static const TraceColumn *far_end(const Tree *tree, const TraceEdge *edge)
{
    return tree->trace->direction == GRAPH_UPSTREAM ? edge->from : edge->to;
}

static void draw_edge(Tree *tree, const TraceEdge *edge)
{
    Arena *arena = tree->text.arena;
    const LineageNode *reader = edge->to->node;
    const char *expression = lineage_expression(arena, reader, &edge->input);
    buf_printf(&tree->text, "%s  %s", far_end(tree, edge)->label, kinds[edge->input.kind]);
    if (expression && edge->input.kind != FLOW_COPY)
        buf_printf(&tree->text, ": %s", expression);
    if (reader->file && edge->input.line)
        buf_printf(&tree->text, "  %s:%d", reader->file, edge->input.line);
    else if (reader->file)
        buf_printf(&tree->text, "  %s", reader->file);
}

typedef struct {
    const TraceEdge *edge;
    const char *indent;
    size_t depth;
    bool is_last;
} Branch;
typedef VEC(Branch) Branches;

static void push_branches(Tree *tree, Branches *stack, const TraceColumn *column,
                          const char *indent, size_t depth)
{
    for (size_t i = column->edges.count; i--;)
        PUSH(tree->text.arena, stack,
             (Branch){column->edges.items[i], indent, depth, i + 1 == column->edges.count});
}

static void draw_tree(Tree *tree, const TraceColumn *root)
{
    Arena *arena = tree->text.arena;
    Branches stack = {0};
    buf_printf(&tree->text, "%s\n", root->label);
    push_branches(tree, &stack, root, "", 0);
    while (stack.count) {
        Branch branch = stack.items[--stack.count];
        const TraceColumn *next = far_end(tree, branch.edge);
        buf_printf(&tree->text, "%s%s ", branch.indent, branch.is_last ? "└─" : "├─");
        draw_edge(tree, branch.edge);
        bool leads_on = next->edges.count && (branch.edge->input.kind != FLOW_CONDITION ||
                                              tree->trace->direction == GRAPH_DOWNSTREAM);
        bool is_new = leads_on && map_add(arena, &tree->drawn, next->label);
        buf_puts(&tree->text, leads_on && !is_new ? "  (see above)\n" : "\n");
        const char *deeper = branch.depth >= DEEPEST_INDENT ? "" : branch.is_last ? "   " : "│  ";
        if (is_new)
            push_branches(tree, &stack, next, arena_printf(arena, "%s%s", branch.indent, deeper),
                          branch.depth + 1);
    }
}

static const char *drawing(Call *call, const Trace *trace, const Json *lists)
{
    Tree tree = {{.arena = call->arena}, trace};
    for (size_t i = 0; i < trace->starts.count; i++)
        draw_tree(&tree, trace->starts.items[i]);
    Json *shown = json_object(call->doc);
    EACH_MEMBER (key, list, lists)
        if (yyjson_mut_arr_size(list))
            json_put(call->doc, shown, key, json_copy(call->doc, list));
    if (yyjson_mut_obj_size(shown))
        buf_printf(&tree.text, "%s%s", tree.text.length ? "\n" : "",
                   result_text(call->arena, shown));
    return terminal_safe(call->arena, buf_text(&tree.text));
}

Error *tool_column_lineage(Call *call, Json **out)
{
    Lineage *lineage;
    LineageNodes starts = {0};
    Trace trace;
    TRY(active_lineage(call, &lineage));
    TRY(find_starts(call, lineage, &starts));
    const char *direction = arg_str(call, "direction");
    TRY(trace_columns(call, lineage, &starts, arg_str(call, "column"),
                      text_is(direction, "upstream") ? GRAPH_UPSTREAM : GRAPH_DOWNSTREAM,
                      (size_t)arg_int(call, "depth", 0), &trace));
    *out = json_object(call->doc);
    json_put_str(call->doc, *out, "model", starts.count == 1 ? starts.items[0]->label : "*");
    json_put_str(call->doc, *out, "direction", direction);
    Json *lists = side_lists(call, &trace);
    Page page = page_open(call, trace.edges.count);
    size_t used = put_side_lists(call, lists, *out);
    page.bytes_left -= used < page.bytes_left ? used : page.bytes_left;
    while (page_wants(&page))
        page_add(&page, edge_json(call, trace.edges.items[page.next], false));
    page_put(&page, *out, "edges");
    if (trace.cut_by_depth)
        call_note(call, "The trace stops at the given depth; more may lie beyond it.");
    else if (!trace.edges.count && !trace.unresolved.count && !trace.mentions.count)
        call_note(call, "%s",
                  trace.direction == GRAPH_UPSTREAM
                      ? "It reads no column: it is stored data, a constant or a count of rows."
                      : "No model that reads it through ref() or source() uses its values.");
    put_notes(call, *out);
    if (call->door == DOOR_CLI && starts.count == 1 && !arg(call, "limit") &&
        !arg_int(call, "offset", 0))
        call->display = drawing(call, &trace, lists);
    return NULL;
}
