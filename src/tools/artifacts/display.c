#include "tools/artifacts/display.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/table.h"
#include "base/text.h"

/* Deeper lines give their depth as a number, or a long chain would print a vast triangle. */
enum { DEEPEST_INDENT = 30 };

void display_rows(Call *call, const Json *rows, const char *columns, const char *if_empty)
{
    if (call->door != DOOR_CLI)
        return;
    Strings headers = text_split(call->arena, columns, " ");
    call->display =
        yyjson_mut_arr_size((Json *)rows) ? table_text(call->arena, &headers, rows) : if_empty;
}

typedef struct {
    const Lineage *lineage;
    Buf out;
    Vertices vertices;       /* those drawn, the start first */
    const GraphStep **steps; /* by vertex; NULL if it is not drawn */
} Drawing;

static const DbtNode *node_at(const Drawing *drawing, Vertex vertex)
{
    return drawing->lineage->snapshot->nodes.items[vertex];
}

static Vertices drawn_neighbours(const Drawing *drawing, Vertex vertex, GraphDirection direction)
{
    Vertices all = graph_next(&drawing->lineage->snapshot->graph, vertex, direction), drawn = {0};
    for (size_t i = 0; i < all.count; i++)
        if (drawing->steps[all.items[i]])
            PUSH(drawing->out.arena, &drawn, all.items[i]);
    return drawn;
}

typedef struct {
    Vertex vertex;
    Vertices next;
    size_t done;
} Branch;

/* A node is opened once, under the one that first reached it. Its other edges are marked. */
static void draw_tree(Drawing *drawing)
{
    Buf *out = &drawing->out;
    GraphDirection direction = drawing->lineage->direction;
    Vertex start = drawing->lineage->start->vertex;
    VEC(Branch) open = {0};
    buf_printf(out, "%s\n", node_at(drawing, start)->id);
    PUSH(out->arena, &open, (Branch){start, drawn_neighbours(drawing, start, direction)});
    while (open.count) {
        Branch *branch = &open.items[open.count - 1];
        if (branch->done == branch->next.count) {
            open.count--;
            continue;
        }
        Vertex vertex = branch->next.items[branch->done++];
        for (size_t i = 0; i + 1 < open.count && i < DEEPEST_INDENT; i++)
            buf_puts(out, open.items[i].done < open.items[i].next.count ? "│  " : "   ");
        buf_puts(out, branch->done < branch->next.count ? "├─ " : "└─ ");
        if (open.count > DEEPEST_INDENT)
            buf_printf(out, "[%zu] ", open.count);
        bool opens = vertex != start && drawing->steps[vertex]->via == branch->vertex;
        buf_printf(out, "%s%s\n", node_at(drawing, vertex)->id, opens ? "" : " (repeated)");
        if (opens)
            PUSH(out->arena, &open, (Branch){vertex, drawn_neighbours(drawing, vertex, direction)});
    }
}

/* Mermaid reads markup in labels, so anything but a plain character is written as its code. */
static void mermaid_node(Buf *out, const DbtNode *node)
{
    buf_printf(out, "  n%u[\"", node->vertex);
    for (const unsigned char *at = (const unsigned char *)node->id; *at; at++) {
        if (isalnum(*at) || *at >= 0x80 || strchr("._- ", *at))
            buf_putc(out, (char)*at);
        else
            buf_printf(out, "#%d;", *at);
    }
    buf_puts(out, "\"]\n");
}

static void dot_node(Buf *out, const DbtNode *node)
{
    const char *label = text_replace(out->arena, node->id, "\\", "\\\\");
    label = text_replace(out->arena, text_replace(out->arena, label, "\"", "\\\""), "&", "&amp;");
    buf_printf(out, "  n%u [label=\"%s\"]\n", node->vertex, label);
}

/* Arrows run with the data, whichever way the lineage was walked. */
static void draw_graph(Drawing *drawing, void (*declare)(Buf *, const DbtNode *), const char *arrow)
{
    for (size_t i = 0; i < drawing->vertices.count; i++)
        declare(&drawing->out, node_at(drawing, drawing->vertices.items[i]));
    for (size_t i = 0; i < drawing->vertices.count; i++) {
        Vertex child = drawing->vertices.items[i];
        Vertices parents = drawn_neighbours(drawing, child, GRAPH_UPSTREAM);
        for (size_t j = 0; j < parents.count; j++)
            buf_printf(&drawing->out, "  n%u %s n%u\n", parents.items[j], arrow, child);
    }
}

static void include(Drawing *drawing, const GraphStep *step)
{
    drawing->steps[step->vertex] = step;
    PUSH(drawing->out.arena, &drawing->vertices, step->vertex);
}

const char *lineage_drawing(Arena *arena, const Lineage *lineage, const char *format,
                            const Strings *hidden)
{
    Drawing drawing = {lineage, {.arena = arena}};
    drawing.steps = NEW_ARRAY(arena, const GraphStep *, lineage->snapshot->nodes.count);
    GraphStep start = {lineage->start->vertex};
    include(&drawing, &start);
    for (size_t i = 0; i < lineage->walk.count; i++)
        if (!strings_have(hidden, node_at(&drawing, lineage->walk.items[i].vertex)->type))
            include(&drawing, &lineage->walk.items[i]);
    if (text_is(format, "tree")) {
        draw_tree(&drawing);
    } else if (text_is(format, "mermaid")) {
        buf_puts(&drawing.out, "flowchart LR\n");
        draw_graph(&drawing, mermaid_node, "-->");
    } else {
        buf_puts(&drawing.out, "digraph lineage {\n  rankdir=LR\n  node [shape=box]\n");
        draw_graph(&drawing, dot_node, "->");
        buf_puts(&drawing.out, "}\n");
    }
    return buf_text(&drawing.out);
}
