/* A directed graph over the numbers 0 to count - 1, immutable once built. Its owner keeps what the
 * numbers stand for. Nothing here recurses, and cycles are allowed. */
#pragma once

#include "base/arena.h"

typedef uint32_t Vertex;
typedef VEC(Vertex) Vertices;
typedef enum { GRAPH_UPSTREAM, GRAPH_DOWNSTREAM } GraphDirection;

typedef struct {
    Vertex parent, child;
} GraphEdge;
typedef VEC(GraphEdge) GraphEdges;

typedef struct {
    size_t count;
    uint32_t *starts[2]; /* by direction: where each vertex's neighbours begin */
    Vertex *neighbours[2];
} Graph;

typedef struct {
    Vertex vertex, via; /* `via` is the neighbour, one step nearer a start, that reached it */
    uint32_t depth;     /* from 1 */
} GraphStep;
typedef VEC(GraphStep) GraphWalk;

/* Repeated edges are dropped; neighbours keep the order of the edges. */
Graph graph_build(Arena *arena, size_t count, const GraphEdges *edges);
/* Parents or children: a view into the graph, not to be changed. */
Vertices graph_next(const Graph *graph, Vertex vertex, GraphDirection direction);
/* Breadth first: each vertex once, at its shortest distance, the starts left out. A `depth` of 0
 * is unlimited. */
GraphWalk graph_walk(Arena *arena, const Graph *graph, const Vertex *starts, size_t start_count,
                     GraphDirection direction, size_t depth);
/* The vertices of `among` (NULL: all), parents before children, also where the path between two
 * leaves `among`. Within a cycle the order is arbitrary. */
Vertices graph_order(Arena *arena, const Graph *graph, const Vertices *among);
/* One cycle through or above `among` (NULL: all), each vertex a parent of the next and the last of
 * the first; empty if there is none. */
Vertices graph_cycle(Arena *arena, const Graph *graph, const Vertices *among);
/* The chain with the largest summed weight, upstream first. Weights are by vertex, from 0. */
Vertices graph_heaviest_chain(Arena *arena, const Graph *graph, const double *weights);
