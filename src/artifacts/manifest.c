/* manifest.json to nodes and their graph: cut it into stretches, read them at once, join them. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "artifacts/stretch.h"
#include "base/crypto.h"
#include "base/text.h"
#include "base/thread.h"

enum { SHORTEST_STRETCH = 1 << 20, MOST_STRETCHES = 16, LOOK_AHEAD = 8 };

typedef struct {
    FileParse *file;
    Snapshot *snapshot;
    Arena *scratch;
    VEC(Stretch) stretches;
} Manifest;

static Gathered *gathered_by(const Manifest *manifest, size_t stretch)
{
    return manifest->stretches.items[stretch].context;
}

/* If the text at this brace reads like `}, "model.x": {`, the start of that key. */
static Stretch guess_at(const char *file, const char *brace)
{
    static const char *const SECTIONS[][2] = {
        {"\"model.", "nodes"},    {"\"test.", "nodes"},   {"\"seed.", "nodes"},
        {"\"source.", "sources"}, {"\"macro.", "macros"},
    };
    static const char BLANKS[] = " \t\r\n";
    const char *comma = brace + 1 + strspn(brace + 1, BLANKS);
    const char *key = *comma == ',' ? comma + 1 + strspn(comma + 1, BLANKS) : "";
    for (size_t i = 0; *key == '"' && i < COUNT_OF(SECTIONS); i++) {
        const char *end = text_starts(key, SECTIONS[i][0]) ? strchr(key + 1, '"') : NULL;
        if (end && end[1] == ':' && end[2 + strspn(end + 2, BLANKS)] == '{')
            return (Stretch){(size_t)(key - file), SECTIONS[i][1]};
    }
    return (Stretch){0};
}

static Stretch guess_between(JsonSpan file, size_t from, size_t to)
{
    const char *end = file.text + to;
    for (const char *at = file.text + from; (at = memchr(at, '}', (size_t)(end - at))); at++) {
        Stretch guess = guess_at(file.text, at);
        if (guess.section)
            return guess;
    }
    return (Stretch){0};
}

static Error *read_in_stretches(Manifest *manifest, size_t count, bool *proved)
{
    FileParse *file = manifest->file;
    size_t length = file->text.length / count;
    for (size_t i = 0; i < count; i++) {
        Stretch stretch =
            i ? guess_between(file->text, i * length, (i + 1) * length) : (Stretch){0};
        if (i && !stretch.section)
            continue;
        stretch.context = gathered_new(file->arena);
        PUSH(manifest->scratch, &manifest->stretches, stretch);
    }
    return entries_read_stretches(file->arena, file->text, gather_entry, manifest->stretches.items,
                                  manifest->stretches.count, proved);
}

static Error *read_manifest(Manifest *manifest)
{
    size_t count = manifest->file->text.length / SHORTEST_STRETCH + 1;
    bool proved;
    TRY(read_in_stretches(manifest, count < MOST_STRETCHES ? count : MOST_STRETCHES, &proved));
    if (proved)
        return NULL;
    while (manifest->stretches.count)
        gathered_release(gathered_by(manifest, --manifest->stretches.count));
    return read_in_stretches(manifest, 1, &proved);
}

static void join_stretch(Manifest *manifest, const Gathered *gathered)
{
    Arena *arena = manifest->file->arena;
    Snapshot *snapshot = manifest->snapshot;
    if (gathered->metadata.schema_url)
        manifest->file->metadata = gathered->metadata;
    for (size_t i = 0; i < gathered->disabled.count; i++)
        PUSH(arena, &snapshot->disabled, gathered->disabled.items[i]);
    for (size_t i = 0; i < gathered->nodes.count; i++) {
        DbtNode *node = gathered->nodes.items[i];
        void **place = map_place(arena, &snapshot->by_id, node->id, strlen(node->id));
        if (*place)
            *(DbtNode *)*place = *node; /* as in any JSON object, the later of two keys wins */
        else
            PUSH(arena, &snapshot->nodes, *place = node);
    }
}

typedef struct {
    const char *id;
    DbtNode *node;
} Keyed;

static int by_id(const void *left, const void *right)
{
    return strcmp(((const Keyed *)left)->id, ((const Keyed *)right)->id);
}

static void number_nodes(Manifest *manifest)
{
    Snapshot *snapshot = manifest->snapshot;
    Keyed *sorted = NEW_ARRAY(manifest->scratch, Keyed, snapshot->nodes.count);
    for (size_t i = 0; i < snapshot->nodes.count; i++)
        sorted[i] = (Keyed){snapshot->nodes.items[i]->id, snapshot->nodes.items[i]};
    qsort(sorted, snapshot->nodes.count, sizeof *sorted, by_id);
    for (Vertex vertex = 0; vertex < snapshot->nodes.count; vertex++) {
        DbtNode *node = snapshot->nodes.items[vertex] = sorted[vertex].node;
        node->vertex = vertex;
        if (!node_is_refable(node) && !node_is(node, "source"))
            continue;
        void **place =
            map_place(manifest->file->arena, &snapshot->by_name, node->name, strlen(node->name));
        node->namesake = *place;
        *place = node;
    }
}

static DbtNode *node_called(const Manifest *manifest, JsonSpan id)
{
    return map_getn(&manifest->snapshot->by_id, id.text, id.length);
}

/* An edge to an unknown id is dropped. */
static void resolve_ids(void *context, size_t stretch, size_t worker)
{
    (void)worker;
    const Manifest *manifest = context;
    Gathered *gathered = gathered_by(manifest, stretch);
    for (size_t origin = 0; origin < EDGE_ORIGINS; origin++) {
        const IdPairs *links = &gathered->links[origin];
        const DbtNode *child = NULL;
        for (size_t i = 0; i < links->count; i++) {
            if (i + LOOK_AHEAD < links->count) /* these ids lie far apart, in the file's text */
                __builtin_prefetch(links->items[i + LOOK_AHEAD].parent.text);
            const DbtNode *parent = node_called(manifest, links->items[i].parent);
            if (!i || links->items[i].child.text != links->items[i - 1].child.text)
                child = node_called(manifest, links->items[i].child);
            if (parent && child)
                PUSH(&gathered->scratch, &gathered->edges[origin],
                     (GraphEdge){parent->vertex, child->vertex});
        }
    }
    for (size_t i = 0; i < gathered->tested.count; i++)
        node_called(manifest, gathered->tested.items[i].child)->tested =
            node_called(manifest, gathered->tested.items[i].parent);
}

static void build_graph(Manifest *manifest)
{
    parallel_for(manifest->stretches.count, resolve_ids, manifest);
    GraphEdges edges = {0};
    for (size_t origin = 0; origin < EDGE_ORIGINS; origin++) {
        for (size_t stretch = 0; stretch < manifest->stretches.count; stretch++) {
            const GraphEdges *found = &gathered_by(manifest, stretch)->edges[origin];
            for (size_t i = 0; i < found->count; i++)
                PUSH(manifest->scratch, &edges, found->items[i]);
        }
    }
    manifest->snapshot->graph =
        graph_build(manifest->file->arena, manifest->snapshot->nodes.count, &edges);
}

/* Before v10 the root project is known only by the MD5 of its name. */
static const char *project_by_id(Manifest *manifest)
{
    Map tried = {0};
    for (size_t i = 0; manifest->file->metadata.project_id && i < manifest->snapshot->nodes.count;
         i++) {
        const char *package = manifest->snapshot->nodes.items[i]->package;
        unsigned char digest[EVP_MAX_MD_SIZE];
        unsigned length = 0;
        if (package && map_add(manifest->scratch, &tried, package) &&
            EVP_Digest(package, strlen(package), digest, &length, EVP_md5(), NULL) &&
            text_is(hex_encode(manifest->scratch, digest, length),
                    manifest->file->metadata.project_id))
            return package;
    }
    return NULL;
}

Error *parse_manifest(FileParse *file)
{
    AUTO(arena_release) Arena scratch = {0};
    Snapshot *snapshot = file->snapshot;
    Manifest manifest = {file, snapshot, &scratch};
    TRY(read_manifest(&manifest));
    for (size_t i = 0; i < manifest.stretches.count; i++)
        join_stretch(&manifest, gathered_by(&manifest, i));
    TRY(metadata_check(file));
    number_nodes(&manifest);
    build_graph(&manifest);
    for (size_t i = 0; i < manifest.stretches.count; i++)
        arena_release(&gathered_by(&manifest, i)->scratch);
    snapshot->adapter_type = file->metadata.adapter_type;
    snapshot->project_name =
        file->metadata.project_name ? file->metadata.project_name : project_by_id(&manifest);
    return NULL;
}
