#include "artifacts/graph.h"

static Vertex near_end(GraphEdge edge, GraphDirection direction)
{
    return direction == GRAPH_UPSTREAM ? edge.child : edge.parent;
}

static Vertex far_end(GraphEdge edge, GraphDirection direction)
{
    return direction == GRAPH_UPSTREAM ? edge.parent : edge.child;
}

/* A stable counting sort of the edges, then one pass that closes up over the repeats. */
static void build_side(Arena *arena, Graph *graph, const GraphEdges *edges, GraphDirection side)
{
    AUTO(arena_release) Arena scratch = {0};
    uint32_t *starts = graph->starts[side] = NEW_ARRAY(arena, uint32_t, graph->count + 1);
    Vertex *neighbours = graph->neighbours[side] = NEW_ARRAY(arena, Vertex, edges->count);
    uint32_t *ends = NEW_ARRAY(&scratch, uint32_t, graph->count + 1);
    for (size_t i = 0; i < edges->count; i++)
        ends[near_end(edges->items[i], side) + 1]++;
    for (size_t vertex = 0; vertex < graph->count; vertex++)
        ends[vertex + 1] += ends[vertex];
    for (size_t i = 0; i < edges->count; i++)
        neighbours[ends[near_end(edges->items[i], side)]++] = far_end(edges->items[i], side);

    uint32_t *seen_from = NEW_ARRAY(&scratch, uint32_t, graph->count), kept = 0, at = 0;
    for (Vertex vertex = 0; vertex < graph->count; vertex++) {
        for (; at < ends[vertex]; at++) {
            if (seen_from[neighbours[at]] == vertex + 1)
                continue;
            seen_from[neighbours[at]] = vertex + 1;
            neighbours[kept++] = neighbours[at];
        }
        starts[vertex + 1] = kept;
    }
}

Graph graph_build(Arena *arena, size_t count, const GraphEdges *edges)
{
    Graph graph = {.count = count};
    build_side(arena, &graph, edges, GRAPH_UPSTREAM);
    build_side(arena, &graph, edges, GRAPH_DOWNSTREAM);
    return graph;
}

Vertices graph_next(const Graph *graph, Vertex vertex, GraphDirection direction)
{
    const uint32_t *start = graph->starts[direction] + vertex;
    return (Vertices){graph->neighbours[direction] + start[0], start[1] - start[0], 0};
}

GraphWalk graph_walk(Arena *arena, const Graph *graph, const Vertex *starts, size_t start_count,
                     GraphDirection direction, size_t depth)
{
    bool *seen = NEW_ARRAY(arena, bool, graph->count);
    GraphStep *queue = arena_alloc_raw(arena, (graph->count + start_count) * sizeof *queue);
    size_t length = 0;
    for (; length < start_count; length++) {
        seen[starts[length]] = true;
        queue[length] = (GraphStep){.vertex = starts[length]};
    }
    for (size_t at = 0; at < length && (!depth || queue[at].depth < depth); at++) {
        Vertices next = graph_next(graph, queue[at].vertex, direction);
        for (size_t i = 0; i < next.count; i++) {
            if (seen[next.items[i]])
                continue;
            seen[next.items[i]] = true;
            queue[length++] = (GraphStep){next.items[i], queue[at].vertex, queue[at].depth + 1};
        }
    }
    return (GraphWalk){queue + start_count, length - start_count, 0};
}

enum { UNSEEN, OPEN, FINISHED };

typedef struct {
    Vertex vertex;
    uint32_t parents_done;
} Frame;

/* A depth-first search through parents, which finishes each vertex after its ancestors. */
typedef struct {
    Arena *arena;
    const Graph *graph;
    uint8_t *state;
    VEC(Frame) stack;
    Vertices finished, cycle;
} Descent;

static void note_cycle(Descent *descent, Vertex closing)
{
    for (size_t at = descent->stack.count; at--;) {
        PUSH(descent->arena, &descent->cycle, descent->stack.items[at].vertex);
        if (descent->stack.items[at].vertex == closing)
            return;
    }
}

static void enter(Descent *descent, Vertex vertex)
{
    if (descent->state[vertex] == OPEN && !descent->cycle.count)
        note_cycle(descent, vertex);
    if (descent->state[vertex] != UNSEEN)
        return;
    descent->state[vertex] = OPEN;
    PUSH(descent->arena, &descent->stack, (Frame){vertex, 0});
}

static Descent descend(Arena *arena, const Graph *graph, const Vertices *among)
{
    Descent descent = {arena, graph, NEW_ARRAY(arena, uint8_t, graph->count)};
    for (Vertex i = 0; i < (among ? among->count : graph->count); i++) {
        enter(&descent, among ? among->items[i] : i);
        while (descent.stack.count) {
            Frame *top = &descent.stack.items[descent.stack.count - 1];
            Vertices parents = graph_next(graph, top->vertex, GRAPH_UPSTREAM);
            if (top->parents_done < parents.count) {
                enter(&descent, parents.items[top->parents_done++]);
                continue;
            }
            descent.state[top->vertex] = FINISHED;
            PUSH(arena, &descent.finished, top->vertex);
            descent.stack.count--;
        }
    }
    return descent;
}

Vertices graph_order(Arena *arena, const Graph *graph, const Vertices *among)
{
    Vertices order = descend(arena, graph, among).finished;
    if (!among)
        return order;
    bool *wanted = NEW_ARRAY(arena, bool, graph->count);
    for (size_t i = 0; i < among->count; i++)
        wanted[among->items[i]] = true;
    size_t kept = 0;
    for (size_t i = 0; i < order.count; i++)
        if (wanted[order.items[i]])
            order.items[kept++] = order.items[i];
    order.count = kept;
    return order;
}

Vertices graph_cycle(Arena *arena, const Graph *graph, const Vertices *among)
{
    return descend(arena, graph, among).cycle;
}

Vertices graph_heaviest_chain(Arena *arena, const Graph *graph, const double *weights)
{
    AUTO(arena_release) Arena scratch = {0};
    /* The chain that ends at each vertex. One not yet visited has length 0, which breaks cycles. */
    struct Chain {
        double weight;
        uint32_t length;
        Vertex last, before;
    } *chains = NEW_ARRAY(&scratch, struct Chain, graph->count), best = {0};
    Vertices order = graph_order(&scratch, graph, NULL);
    for (size_t i = 0; i < order.count; i++) {
        Vertex vertex = order.items[i];
        Vertices parents = graph_next(graph, vertex, GRAPH_UPSTREAM);
        struct Chain above = {0};
        for (size_t j = 0; j < parents.count; j++)
            if (chains[parents.items[j]].weight > above.weight)
                above = chains[parents.items[j]];
        chains[vertex] =
            (struct Chain){above.weight + weights[vertex], above.length + 1, vertex, above.last};
        if (chains[vertex].weight > best.weight)
            best = chains[vertex];
    }
    Vertices chain = {NEW_ARRAY(arena, Vertex, best.length), best.length, best.length};
    for (size_t at = chain.count; at--; best = chains[best.before])
        chain.items[at] = best.last;
    return chain;
}
