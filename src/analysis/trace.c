#include "analysis/trace.h"

#include <string.h>

#include "base/nearest.h"
#include "base/text.h"

typedef struct {
    LineageNode *reader;
    const char *column; /* that it feeds; "*" for the rows; NULL if it is only named */
    const LineageInput *input;
} Reading;
typedef VEC(Reading) Readings;

typedef struct {
    Arena *arena;
    Trace *trace;
    bool one_column;
    Map reach, gaps, expanded;
    Map readings; /* by "id column" */
    VEC(TraceColumn *) queue;
    const LineageNode *recent_node; /* runs of columns share one */
    TraceReach *recent_reach;
} Tracer;

static TraceReach *reach_of(Tracer *tracer, const LineageNode *node)
{
    if (node == tracer->recent_node)
        return tracer->recent_reach;
    void **place = map_place(tracer->arena, &tracer->reach, node->id, strlen(node->id));
    if (!*place) {
        *place = NEW(tracer->arena, TraceReach);
        ((TraceReach *)*place)->through = THROUGH_NOTHING;
    }
    tracer->recent_node = node;
    return tracer->recent_reach = *place;
}

static void touch(Tracer *tracer, const LineageNode *node, Through through)
{
    TraceReach *reach = reach_of(tracer, node);
    reach->through = through < reach->through ? through : reach->through;
}

static void add_gap(Tracer *tracer, const LineageNode *node, const char *column, const char *reason)
{
    if (reason && map_add(tracer->arena, &tracer->gaps,
                          arena_printf(tracer->arena, "%s %s", node->id, reason)))
        PUSH(tracer->arena, &tracer->trace->unresolved, (TraceGap){node, column, reason});
}

/* Call this first: it also stands for the columns that the faults leave unresolved. */
static void add_faults(Tracer *tracer, const LineageNode *node)
{
    for (size_t i = 0; i < node->faults.count; i++) {
        const LineageFault *fault = &node->faults.items[i];
        add_gap(tracer, node, NULL,
                fault->line
                    ? arena_printf(tracer->arena, "line %d: %s", fault->line, fault->message)
                    : fault->message);
        int length =
            (int)(fault->uncertain ? strcspn(fault->message, ",") : strlen(fault->message));
        map_add(tracer->arena, &tracer->gaps,
                arena_printf(tracer->arena, "%s %.*s", node->id, length, fault->message));
    }
}

static const char *dotted(Arena *arena, const char *first, const char *second)
{
    char *both = arena_alloc_raw(arena, strlen(first) + strlen(second) + 2);
    stpcpy(stpcpy(stpcpy(both, first), "."), second);
    return both;
}

static TraceColumn *column_of(Tracer *tracer, LineageNode *node, const char *name)
{
    Map *columns = &reach_of(tracer, node)->columns;
    TraceColumn *same = map_get(columns, name);
    if (same && text_is(same->name, name))
        return same;
    const char *key = text_lower(tracer->arena, name);
    TraceColumn *first = map_get(columns, key);
    if (first && !text_is(first->name, name)) { /* both Id and id may exist */
        const LineageColumn *exact = lineage_column(node, name);
        if (exact && exact != lineage_column(node, first->name))
            key = arena_printf(tracer->arena, "\"%s\"", name);
    }
    void **place = map_place(tracer->arena, columns, key, strlen(key));
    if (!*place) {
        *place = NEW(tracer->arena, TraceColumn);
        *(TraceColumn *)*place =
            (TraceColumn){node, name, dotted(tracer->arena, node->label, name)};
    }
    return *place;
}

static TraceColumn *follow(Tracer *tracer, LineageNode *node, const char *name, size_t depth)
{
    TraceColumn *column = column_of(tracer, node, name);
    if (!column->followed) {
        column->followed = true;
        column->depth = depth;
        PUSH(tracer->arena, &tracer->queue, column);
        PUSH(tracer->arena, &reach_of(tracer, node)->followed, column);
    }
    return column;
}

static void add_edge(Tracer *tracer, TraceColumn *owner, TraceEdge values)
{
    TraceEdge *edge = NEW(tracer->arena, TraceEdge);
    *edge = values;
    PUSH(tracer->arena, &owner->edges, edge);
    if (!text_is(edge->to->node->type, "test"))
        PUSH(tracer->arena, &tracer->trace->edges, edge);
}

static void add_inputs(Tracer *tracer, TraceColumn *owner, const TraceColumn *to,
                       const LineageInputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const LineageInput *input = &inputs->items[i];
        TraceColumn *from = input->kind == FLOW_CONDITION
                                ? column_of(tracer, input->node, input->column)
                                : follow(tracer, input->node, input->column, owner->depth + 1);
        add_edge(tracer, owner, (TraceEdge){from, to, *input});
    }
}

static void step_upstream(Tracer *tracer, TraceColumn *column)
{
    LineageNode *node = column->node;
    const LineageColumn *known = lineage_column(node, column->name);
    LineageInputs inputs = known ? known->inputs : (LineageInputs){0};
    bool is_first = map_add(tracer->arena, &tracer->expanded, node->id);
    if (is_first)
        add_faults(tracer, node);
    add_gap(tracer, node, column->name,
            known ? known->unresolved
                  : lineage_unlisted_inputs(tracer->arena, node, column->name, &inputs));
    add_inputs(tracer, column, column, &inputs);
    if (!is_first)
        return;
    TraceColumn *rows = tracer->one_column ? column : column_of(tracer, node, "*");
    if (rows != column && !column->depth && node->conditions.count)
        PUSH(tracer->arena, &tracer->trace->starts, rows);
    add_inputs(tracer, column->depth ? column : rows, rows, &node->conditions);
    add_gap(tracer, node, NULL, node->unresolved);
    add_gap(tracer, node, NULL, node->unknown_parents);
}

static const char *reading_key(Tracer *tracer, const LineageNode *node, const char *column)
{
    return dotted(tracer->arena, node->id, column ? text_lower(tracer->arena, column) : "*");
}

static void index_inputs(Tracer *tracer, LineageNode *reader, const char *column,
                         const LineageInputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const char *key = reading_key(tracer, inputs->items[i].node, inputs->items[i].column);
        void **place = map_place(tracer->arena, &tracer->readings, key, strlen(key));
        *place = *place ? *place : NEW(tracer->arena, Readings);
        PUSH(tracer->arena, (Readings *)*place, (Reading){reader, column, &inputs->items[i]});
    }
}

/* Whatever cannot be traced may read any column of its parents. */
static void index_reader(Tracer *tracer, LineageNode *reader)
{
    if (!map_add(tracer->arena, &tracer->expanded, reader->id))
        return;
    const char *doubt = reader->unresolved;
    for (size_t i = 0; i < reader->columns.count; i++) {
        const LineageColumn *column = &reader->columns.items[i];
        index_inputs(tracer, reader, column->name, &column->inputs);
        doubt = doubt ? doubt : column->unresolved;
    }
    index_inputs(tracer, reader, "*", &reader->conditions);
    index_inputs(tracer, reader, "", &reader->passed);
    index_inputs(tracer, reader, NULL, &reader->uses);
    add_faults(tracer, reader);
    add_gap(tracer, reader, NULL, doubt);
    if (doubt || reader->faults.count)
        touch(tracer, reader, THROUGH_UNRESOLVED);
}

/* Gives the reader's column that the reading feeds, or NULL. */
static const char *fed_column(Tracer *tracer, const TraceColumn *from, const Reading *reading)
{
    LineageNode *reader = reading->reader;
    if (*reading->column)
        return reading->column;
    if (reading->input->column) {
        add_gap(tracer, reader, NULL, reader->open);
        touch(tracer, reader, THROUGH_UNRESOLVED);
        return reader->open ? "?" : NULL;
    }
    bool passes = reader->open && !lineage_column(reader, from->name) &&
                  !lineage_column(from->node, from->name) &&
                  !strings_have(&reader->withheld, text_lower(tracer->arena, from->name));
    return passes ? from->name : NULL;
}

static void follow_readings(Tracer *tracer, TraceColumn *from, const Readings *readings, Map *fed)
{
    for (size_t i = 0; readings && i < readings->count; i++) {
        const Reading *reading = &readings->items[i];
        const char *read = reading->input->column;
        if (read && !text_is(read, from->name) && column_of(tracer, from->node, read) != from)
            continue;
        if (!reading->column && !map_get(fed, reading->reader->id)) {
            TraceEdge mention = {from, column_of(tracer, reading->reader, "*"), *reading->input};
            PUSH(tracer->arena, &tracer->trace->mentions, mention);
            if (text_is(reading->reader->type, "test"))
                touch(tracer, reading->reader, THROUGH_COLUMN);
        }
        const char *name = reading->column ? fed_column(tracer, from, reading) : NULL;
        if (!name)
            continue;
        bool is_column = !text_is(name, "*") && !text_is(name, "?");
        TraceColumn *to = is_column ? follow(tracer, reading->reader, name, from->depth + 1)
                                    : column_of(tracer, reading->reader, name);
        add_edge(tracer, from, (TraceEdge){from, to, *reading->input});
        map_add(tracer->arena, fed, reading->reader->id);
        if (text_is(name, "*"))
            touch(tracer, to->node,
                  text_is(to->node->type, "test") ? THROUGH_COLUMN : THROUGH_ROWS);
    }
}

static void step_downstream(Tracer *tracer, TraceColumn *from)
{
    LineageNode *node = from->node;
    if (map_add(tracer->arena, &tracer->expanded, reading_key(tracer, node, "")))
        for (size_t i = 0; i < node->children.count; i++)
            index_reader(tracer, node->children.items[i]);
    Map fed = {0};
    follow_readings(tracer, from, map_get(&tracer->readings, reading_key(tracer, node, NULL)),
                    &fed);
    follow_readings(tracer, from, map_get(&tracer->readings, reading_key(tracer, node, from->name)),
                    &fed);
}

/* What changes a node's rows, or may, does the same to all below it. */
static void spread(Tracer *tracer, const LineageNodes *below)
{
    Map inherited = {0};
    for (size_t i = 0; i < below->count; i++) {
        const LineageNode *node = below->items[i];
        const TraceReach *above = map_get(&inherited, node->id),
                         *own = map_get(&tracer->reach, node->id);
        if (above)
            touch(tracer, node, above->through);
        own = own && own->through < THROUGH_NOTHING && own->through > THROUGH_COLUMN ? own : NULL;
        const TraceReach *passed = own && (!above || own->through < above->through) ? own : above;
        for (size_t j = 0; passed && j < node->children.count; j++) {
            const TraceReach *before = map_get(&inherited, node->children.items[j]->id);
            if (!before || passed->through < before->through)
                map_put(tracer->arena, &inherited, node->children.items[j]->id, passed);
        }
    }
}

static void note_unknown_readers(Tracer *tracer, Lineage *lineage)
{
    const LineageNodes *nodes = lineage_nodes(lineage);
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i]->unknown_parents)
            add_gap(tracer, nodes->items[i], NULL,
                    arena_printf(tracer->arena, "it may read more than is known: %s",
                                 nodes->items[i]->unknown_parents));
}

static Error *add_starts(Tracer *tracer, LineageNode *node, const char *column)
{
    if (text_is(node->type, "exposure"))
        return fail(tracer->arena, ERR_INVALID, "%s is an exposure, which has no columns",
                    node->label);
    Strings names = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        PUSH(tracer->arena, &names, node->columns.items[i].name);
    const LineageColumn *known = column ? lineage_column(node, column) : NULL;
    if (column && !known && !node->open)
        return hint(fail(tracer->arena, ERR_NOT_FOUND, "%s has no column %s", node->label, column),
                    nearest_hint(tracer->arena, column, &names));
    if (column && !known)
        add_gap(
            tracer, node, column,
            arena_printf(tracer->arena, "whether it has %s is not known: %s", column, node->open));
    if (column)
        names = (Strings){known ? (const char **)&known->name : &column, 1, 1};
    else
        add_gap(tracer, node, NULL, node->open);
    for (size_t i = 0; i < names.count; i++)
        PUSH(tracer->arena, &tracer->trace->starts, follow(tracer, node, names.items[i], 0));
    return NULL;
}

/* Without a column, a downstream trace also starts from what readers show an open node to have. */
static void add_shown_starts(Tracer *tracer, LineageNode *node)
{
    for (size_t i = 0; i < node->children.count; i++) {
        const LineageInputs *uses = &node->children.items[i]->uses;
        for (size_t j = 0; j < uses->count; j++)
            if (uses->items[j].node == node &&
                !column_of(tracer, node, uses->items[j].column)->followed)
                PUSH(tracer->arena, &tracer->trace->starts,
                     follow(tracer, node, uses->items[j].column, 0));
    }
}

Error *trace_columns(Call *call, Lineage *lineage, const LineageNodes *starts, const char *column,
                     GraphDirection direction, size_t depth, Trace *out)
{
    *out = (Trace){.direction = direction};
    Tracer tracer = {.arena = call->arena, .trace = out, .one_column = column};
    bool down = direction == GRAPH_DOWNSTREAM;
    LineageNodes nodes = down ? lineage_descendants(lineage, starts) : *starts;
    TRY(lineage_resolve(lineage, &nodes));
    for (size_t i = 0; i < starts->count; i++) {
        TRY(add_starts(&tracer, starts->items[i], column));
        if (down && !column && starts->items[i]->open)
            add_shown_starts(&tracer, starts->items[i]);
        for (size_t j = 0; down && !column && j < starts->items[i]->children.count; j++)
            touch(&tracer, starts->items[i]->children.items[j], THROUGH_ROWS);
    }
    for (size_t i = 0; i < tracer.queue.count; i++) {
        TraceColumn *next = tracer.queue.items[i];
        if (!depth || next->depth < depth)
            (down ? step_downstream : step_upstream)(&tracer, next);
        else if (down ? next->node->children.count : next->node->parents.count)
            out->cut_by_depth = true;
    }
    if (down) {
        spread(&tracer, &nodes);
        note_unknown_readers(&tracer, lineage);
    }
    trace_effects(call, lineage, &tracer.reach, out);
    return NULL;
}
