/* What the page's lineage graph draws. */
#include <stdlib.h>

#include "analysis/health.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active_lineage.h"
#include "tools/artifacts/answers.h"

typedef struct {
    LineageNode *node;
    int64_t depth; /* negative upstream */
} Place;
typedef VEC(Place) Places;

static void add_neighbours(Arena *arena, Places *places, Map *seen, const LineageNodes *nodes,
                           int64_t depth)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (!text_is(nodes->items[i]->type, "test") && map_add(arena, seen, nodes->items[i]->id))
            PUSH(arena, places, (Place){nodes->items[i], depth});
}

/* The node, its ancestors and its descendants, nearest first. */
static Places places_around(Arena *arena, LineageNode *focus)
{
    Places places = {0};
    Map seen = {0};
    PUSH(arena, &places, (Place){focus});
    map_add(arena, &seen, focus->id);
    for (size_t i = 0; i < places.count; i++) {
        Place place = places.items[i];
        if (place.depth <= 0)
            add_neighbours(arena, &places, &seen, &place.node->parents, place.depth - 1);
        if (place.depth >= 0)
            add_neighbours(arena, &places, &seen, &place.node->children, place.depth + 1);
    }
    return places;
}

Error *tool_get_lineage_graph(Call *call, Json **out)
{
    JsonDoc *doc = call->doc;
    Lineage *lineage;
    LineageNode *focus;
    TRY(active_lineage(call, &lineage));
    TRY(lineage_find(lineage, arg_str(call, "model"), &focus));
    Places places = places_around(call->arena, focus);
    Json *nodes = json_put_array(doc, *out = json_object(doc), "nodes");
    size_t limit = (size_t)arg_int(call, "limit", 0);
    for (size_t i = 0; i < places.count && i < limit; i++) {
        const LineageNode *node = places.items[i].node;
        if (llabs(places.items[i].depth) > arg_int(call, "depth", 0))
            break;
        Json *item = json_add_object(doc, nodes);
        json_put_str(doc, item, "label", node->label);
        json_put_str(doc, item, "type", node->type);
        Json *parents = json_put_array(doc, item, "parents");
        for (size_t p = 0; p < node->parents.count; p++)
            json_add(parents, json_string(doc, node->parents.items[p]->label));
    }
    json_put_int(doc, *out, "total", (int64_t)places.count);
    put_notes(call, *out);
    return NULL;
}

static unsigned tone_bit(const DbtNode *node)
{
    return 1U << status_tone(node->result ? node->result->status : "unknown");
}

/* Healthy only if the command built it, and ran all its tests, of which it has some. */
static const char *verdict_of_results(const Snapshot *snapshot, const DbtNode *node)
{
    unsigned tones = node->freshness ? 1U << status_tone(node->freshness->status) : tone_bit(node);
    bool watched = node->freshness;
    Vertices children = graph_next(&snapshot->graph, node->vertex, GRAPH_DOWNSTREAM);
    for (size_t i = 0; i < children.count; i++) {
        const DbtNode *test = snapshot->nodes.items[children.items[i]];
        if (test->tested == node) {
            tones |= tone_bit(test);
            watched = true;
        }
    }
    if (tones & 1U << TONE_DANGER)
        return "failing";
    if (tones & (1U << TONE_WARNING | 1U << TONE_SKIPPED))
        return "warning";
    return tones == 1U << TONE_POSITIVE && watched && snapshot->executed ? "healthy" : "unknown";
}

Error *tool_list_verdicts(Call *call, Json **out)
{
    Lineage *lineage;
    TRY(active_lineage(call, &lineage));
    const LineageSources *sources = lineage_sources(lineage);
    Strings wanted = arg_strings(call, "models"), found = {0}, verdicts = {0};
    ProjectNodes in_project = {0};
    for (size_t i = 0; i < wanted.count; i++) {
        LineageNode *node;
        if (lineage_find(lineage, wanted.items[i], &node))
            continue;
        if (sources->index && node->project)
            PUSH(call->arena, &in_project, node->project);
        else if (!sources->index && node->artifact)
            PUSH(call->arena, &verdicts, verdict_of_results(sources->snapshot, node->artifact));
        else
            continue;
        PUSH(call->arena, &found, wanted.items[i]);
    }
    if (sources->index)
        TRY(health_verdicts(call, sources->index, &in_project, &verdicts));
    Json *by_name = json_put_object(call->doc, *out = json_object(call->doc), "verdicts");
    for (size_t i = 0; i < found.count; i++)
        json_set(call->doc, by_name, found.items[i], json_string(call->doc, verdicts.items[i]));
    return NULL;
}
