/* Follows columns through the graph, and finds what that touches. */
#pragma once

#include "analysis/lineage.h"

/* How something is affected, from the most direct. */
typedef enum {
    THROUGH_COLUMN,
    THROUGH_ROWS,       /* the column joins, filters or groups it, or a model above it */
    THROUGH_UNRESOLVED, /* perhaps: it lies below something that could not be traced */
    THROUGH_NOTHING,
} Through;

typedef struct TraceColumn TraceColumn;

typedef struct {
    const TraceColumn *from, *to;
    LineageInput input; /* as `to` reads `from` */
} TraceEdge;

struct TraceColumn {
    LineageNode *node;
    const char *name;  /* "*" stands for the node's rows, and "?" for columns that are not known */
    const char *label; /* model.column */
    size_t depth;
    bool followed;
    VEC(const TraceEdge *) edges; /* that lead on from it */
};

typedef struct {
    const char *name, *model, *column; /* `column` may be NULL */
    Through through;
} TraceEffect;
typedef VEC(TraceEffect) TraceEffects;

typedef struct {
    const LineageNode *node;
    const char *column; /* NULL if it is about the whole node */
    const char *reason;
} TraceGap;

typedef struct {
    GraphDirection direction;
    VEC(const TraceColumn *) starts;
    VEC(const TraceEdge *) edges; /* nearest first */
    VEC(TraceEdge) mentions; /* places that name a column to no effect, and would still break */
    TraceEffects tests, exposures, semantic_models;
    VEC(TraceGap) unresolved;
    bool cut_by_depth;
} Trace;

/* `column` NULL is all of them. A `depth` of 0 is unlimited. A column that a start certainly lacks
 * is ERR_NOT_FOUND. Values are followed to the end, and conditions one step. */
MUST_USE Error *trace_columns(Call *call, Lineage *lineage, const LineageNodes *starts,
                              const char *column, GraphDirection direction, size_t depth,
                              Trace *out);

/* What trace.c has reached, for trace_effects.c. */
typedef struct {
    Through through;
    Map columns;                       /* by lower-case name: TraceColumn */
    VEC(const TraceColumn *) followed; /* nearest first */
} TraceReach;

/* `reach` is by node id. */
void trace_effects(Call *call, Lineage *lineage, const Map *reach, Trace *trace);
