/* The tests and exposures that a trace touches. */
#include <string.h>

#include "analysis/side_readers.h"
#include "analysis/trace.h"
#include "base/text.h"
#include "base/word.h"

typedef struct {
    Call *call;
    const Map *reach;
    const LineageNode *node; /* that the tests are declared on */
    TraceEffects by_through[THROUGH_NOTHING + 1];
} Collector;

/* Whether a test's column, or its arguments, name a column that was followed in the node. */
static bool names_followed(const TraceReach *reach, const char *text)
{
    for (size_t i = 0; reach && text && *text && i < reach->followed.count; i++)
        if (word_find(text, reach->followed.items[i]->name))
            return true;
    return false;
}

static const char *argument_values(Arena *arena, const Json *arguments)
{
    Strings values = {0};
    EACH_MEMBER (key, value, arguments)
        if (!text_is(key, "model") && !text_is(key, "to") && !text_is(key, "field") &&
            !text_is(key, "values"))
            PUSH(arena, &values, json_text(arena, value));
    return text_join(arena, &values, " ");
}

/* A relationships test also reads the `field` of the node that it points `to`. */
static bool points_at_followed(const Collector *collector, Lineage *lineage, const Json *arguments)
{
    const char *to = json_str(arguments, "to"), *field = json_str(arguments, "field");
    Strings parts = text_split(collector->call->arena, to && field ? to : "", "{}()'\", ");
    Strings named = {parts.items + 1, parts.count - 1, 0};
    LineageNode *target;
    return parts.count > 1 &&
           !lineage_find(lineage, text_join(collector->call->arena, &named, "."), &target) &&
           names_followed(map_get(collector->reach, target->id), field);
}

static void add_generic_test(Collector *collector, Lineage *lineage, const char *name,
                             const char *column, const Json *arguments)
{
    Arena *arena = collector->call->arena;
    const TraceReach *reach = map_get(collector->reach, collector->node->id);
    Through through = reach ? reach->through : THROUGH_NOTHING;
    const TraceColumn *own =
        reach && column ? map_get(&reach->columns, text_lower(arena, column)) : NULL;
    if ((own ? own->followed
             : column && strpbrk(column, "\"`|(+ ") && names_followed(reach, column)) ||
        (reach && names_followed(reach, argument_values(arena, arguments))) ||
        points_at_followed(collector, lineage, arguments))
        through = THROUGH_COLUMN;
    PUSH(arena, &collector->by_through[through],
         (TraceEffect){name, collector->node->label, column, through});
}

static void add_generic_tests(Collector *collector, Lineage *lineage, const LineageNode *node)
{
    collector->node = node;
    for (size_t i = 0; node->project && i < node->project->tests.count; i++) {
        const ProjectTest *test = &node->project->tests.items[i];
        add_generic_test(collector, lineage, test->name, test->column, test->arguments);
    }
    const Snapshot *snapshot = lineage_sources(lineage)->snapshot;
    Vertices children =
        node->project ? (Vertices){0}
                      : graph_next(&snapshot->graph, node->artifact->vertex, GRAPH_DOWNSTREAM);
    for (size_t i = 0; i < children.count; i++) {
        const DbtNode *test = snapshot->nodes.items[children.items[i]];
        if (!test->test_name || test->tested != node->artifact)
            continue;
        bool is_plain = text_is(test->test_name, "unique") || text_is(test->test_name, "not_null");
        const Json *entry = is_plain ? NULL : span_json(collector->call->doc, test->json);
        add_generic_test(collector, lineage, test->test_name, test->column_name,
                         json_get(json_get(entry, "test_metadata"), "kwargs"));
    }
}

static bool has_followed(const TraceReach *reach)
{
    return reach && reach->followed.count;
}

/* An exposure declares no columns, so it counts as using all of its parents'. */
static TraceEffect effect_on(const Collector *collector, const LineageNode *node,
                             const Trace *trace)
{
    const TraceReach *reach = map_get(collector->reach, node->id);
    TraceEffect effect = {node->label, NULL, NULL, reach ? reach->through : THROUGH_NOTHING};
    effect.through = has_followed(reach) ? THROUGH_COLUMN : effect.through;
    for (size_t i = 0; i < node->parents.count; i++) {
        const LineageNode *parent = node->parents.items[i];
        const TraceReach *above = map_get(collector->reach, parent->id);
        if (has_followed(above) &&
            (trace->direction == GRAPH_DOWNSTREAM || !above->followed.items[0]->depth)) {
            effect.model = parent->label;
            effect.through = text_is(node->type, "exposure") ? THROUGH_COLUMN : effect.through;
        } else if (above && !effect.model) {
            effect.model = parent->label;
        }
    }
    return effect;
}

static TraceEffects most_direct_first(Arena *arena, const Collector *collector)
{
    TraceEffects all = {0};
    for (size_t through = 0; through < THROUGH_NOTHING; through++)
        for (size_t i = 0; i < collector->by_through[through].count; i++)
            PUSH(arena, &all, collector->by_through[through].items[i]);
    return all;
}

static void add_side_readers(Collector *tests, Collector *semantic, Lineage *lineage, Trace *trace)
{
    Arena *arena = tests->call->arena;
    const LineageNodes *nodes = lineage_nodes(lineage);
    LineageNodes reached = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        const TraceReach *reach = map_get(tests->reach, nodes->items[i]->id);
        if (reach && (has_followed(reach) || reach->through < THROUGH_NOTHING))
            PUSH(arena, &reached, nodes->items[i]);
    }
    SideReaders readers = side_readers(arena, lineage, &reached);
    for (size_t i = 0; i < readers.count; i++) {
        const SideReader *reader = &readers.items[i];
        const TraceReach *reach = map_get(tests->reach, reader->table->id);
        bool named = names_followed(reach, reader->text);
        Through through = named                        ? THROUGH_COLUMN
                          : text_is(reader->text, "*") ? THROUGH_UNRESOLVED
                                                       : reach->through;
        Collector *collector = reader->kind == READER_UNIT_TEST ? tests : semantic;
        if (reader->kind >= READER_UNIT_TEST)
            PUSH(arena, &collector->by_through[through],
                 (TraceEffect){reader->name, reader->table->label, NULL, through});
        else if (named || reader->kind == READER_SPELT_OUT)
            PUSH(arena, &trace->unresolved,
                 (TraceGap){reader->table, NULL, side_reader_doubt(arena, reader)});
    }
}

void trace_effects(Call *call, Lineage *lineage, const Map *reach, Trace *trace)
{
    Collector tests = {call, reach}, exposures = {call, reach}, semantic = {call, reach};
    const LineageNodes *nodes = lineage_nodes(lineage);
    for (size_t i = 0; i < nodes->count; i++) {
        const LineageNode *node = nodes->items[i];
        Collector *collector = text_is(node->type, "test")       ? &tests
                               : text_is(node->type, "exposure") ? &exposures
                                                                 : NULL;
        if (!collector) {
            add_generic_tests(&tests, lineage, node);
            continue;
        }
        TraceEffect effect = effect_on(collector, node, trace);
        PUSH(call->arena, &collector->by_through[effect.through], effect);
    }
    if (trace->direction == GRAPH_DOWNSTREAM)
        add_side_readers(&tests, &semantic, lineage, trace);
    trace->semantic_models = most_direct_first(call->arena, &semantic);
    trace->tests = most_direct_first(call->arena, &tests);
    trace->exposures = most_direct_first(call->arena, &exposures);
}
