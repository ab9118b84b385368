#include "artifacts/search.h"

#include <string.h>

#include "artifacts/entries.h"
#include "artifacts/spelling.h"
#include "base/text.h"
#include "base/thread.h"

enum { POINTS_EQUAL = 10, POINTS_NAME = 5, POINTS_PLACE = 2, POINTS_TAG = 3 };
enum { BLOCK = 16, BATCH = 2048 };

/* A node's name, id, package, path and tags in lower case, each after a newline. That is the order
 * of the scoring rules, so a term's first occurrence tells its points. */
typedef struct {
    const char *text, *type;
    uint32_t place_at, tags_at;
} Record;

typedef struct SearchIndex {
    const Snapshot *snapshot;
    Record *records;
    Arena *arenas; /* by worker */
    Spelling *spelling;
} SearchIndex;

static size_t room_for(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static char *add_line(char *end, const char *text)
{
    if (!text)
        return end;
    *end = '\n';
    return stpcpy(end + 1, text);
}

/* In blocks of a fixed size, which the compiler turns into vector instructions. */
static void lower_blocks(char *text, size_t size)
{
    for (char *block = text; block < text + size; block += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            block[i] = (char)(block[i] | ((unsigned char)(block[i] - 'A') < 26 ? 'a' - 'A' : 0));
}

static Record record_of(Arena *arena, const DbtNode *node)
{
    size_t size = room_for(node->name) + room_for(node->id) + room_for(node->package) +
                  room_for(node->path) + sizeof "\n";
    for (size_t i = 0; i < node->tags.count; i++)
        size += room_for(node->tags.items[i]);
    size = (size + BLOCK - 1) / BLOCK * BLOCK;
    char *text = arena_alloc(arena, size);
    char *place = add_line(add_line(text, node->name), node->id);
    char *tags = add_line(add_line(place, node->package), node->path), *end = tags;
    for (size_t i = 0; i < node->tags.count; i++)
        end = add_line(end, node->tags.items[i]);
    add_line(end, "");
    lower_blocks(text, size);
    return (Record){text, node->type, (uint32_t)(place - text), (uint32_t)(tags - text)};
}

static void index_batch(void *context, size_t batch, size_t worker)
{
    SearchIndex *index = context;
    size_t end = (batch + 1) * BATCH, count = index->snapshot->nodes.count;
    Arena arena = index->arenas[worker]; /* a copy, or the threads would share a cache line */
    for (size_t i = batch * BATCH; i < end && i < count; i++)
        index->records[i] = record_of(&arena, index->snapshot->nodes.items[i]);
    index->arenas[worker] = arena;
}

static void release_arena(void *arena)
{
    arena_release(arena);
}

const SearchIndex *search_index_build(Arena *arena, const Snapshot *snapshot)
{
    SearchIndex *index = NEW(arena, SearchIndex);
    index->snapshot = snapshot;
    index->records = NEW_ARRAY(arena, Record, snapshot->nodes.count);
    index->arenas = NEW_ARRAY(arena, Arena, parallel_workers());
    for (size_t i = 0; i < parallel_workers(); i++)
        arena_defer(arena, release_arena, &index->arenas[i]);
    parallel_for(snapshot->nodes.count / BATCH + 1, index_batch, index);
    index->spelling = spelling_new(arena, snapshot);
    return index;
}

SearchQuery search_parse(Arena *arena, const char *text)
{
    SearchQuery query = {0};
    Strings tokens = text_split(arena, text ? text : "", " \t\r\n\f\v");
    for (size_t i = 0; i < tokens.count; i++) {
        const char *token = tokens.items[i], *colon = strchr(token, ':');
        const char **filter = text_starts(token, "type:")      ? &query.types
                              : text_starts(token, "package:") ? &query.package
                              : text_starts(token, "tag:")     ? &query.tags
                              : text_starts(token, "path:")    ? &query.path
                                                               : NULL;
        bool plain = text_starts(token, "owner:") || text_starts(token, "source:");
        if (filter)
            *filter = colon[1] ? colon + 1 : NULL;
        else if (!plain || colon[1])
            PUSH(arena, &query.terms, text_lower(arena, plain ? colon + 1 : token));
    }
    return query;
}

static Strings comma_list(Arena *arena, const char *text)
{
    Strings list = text_split(arena, text ? text : "", ",");
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = text_trim(arena, list.items[i]);
    return list;
}

static bool has_any(const Strings *have, const Strings *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (names_include(have, wanted->items[i]))
            return true;
    return !wanted->count;
}

static Vertices filtered(Arena *arena, const Snapshot *snapshot, const SearchQuery *query)
{
    Strings types = comma_list(arena, query->types), tags = comma_list(arena, query->tags);
    Vertices kept = {arena_alloc_raw(arena, snapshot->nodes.count * sizeof(Vertex))};
    const char *type = NULL;
    bool type_matches = true;
    for (Vertex vertex = 0; vertex < snapshot->nodes.count; vertex++) {
        const DbtNode *node = snapshot->nodes.items[vertex];
        if (types.count && snapshot->search->records[vertex].type != type) {
            type = node->type;
            type_matches = names_include(&types, type);
        }
        if (type_matches && has_any(&node->tags, &tags) &&
            (!query->package || text_is(node->package, query->package)) &&
            (!query->path || (node->path && strstr(node->path, query->path))))
            kept.items[kept.count++] = vertex;
    }
    return kept;
}

static uint32_t points_for(const Record *record, const char *term, size_t length)
{
    const char *hit = strstr(record->text, term);
    if (!hit)
        return 0;
    if (hit < record->text + record->place_at)
        return hit[-1] == '\n' && hit[length] == '\n' ? POINTS_EQUAL : POINTS_NAME;
    return hit < record->text + record->tags_at ? POINTS_PLACE : POINTS_TAG;
}

/* A counting sort by points, which keeps the id order among equals. */
static Vertices ranked(Arena *arena, const Snapshot *snapshot, Vertices among, const Strings *terms)
{
    uint32_t *points = NEW_ARRAY(arena, uint32_t, among.count);
    Vertex *left =
        arena_grow(arena, among.items, among.count * sizeof *left, among.count * sizeof *left);
    size_t count = among.count, most = terms->count * POINTS_EQUAL;
    for (size_t term = 0; term < terms->count; term++) {
        size_t kept = 0, length = strlen(terms->items[term]);
        for (size_t i = 0; i < count; i++) {
            uint32_t earned =
                points_for(&snapshot->search->records[left[i]], terms->items[term], length);
            points[kept] = points[i] + earned;
            left[kept] = left[i];
            kept += earned > 0;
        }
        count = kept;
    }
    uint32_t *starts = NEW_ARRAY(arena, uint32_t, most + 2);
    for (size_t i = 0; i < count; i++)
        starts[most - points[i] + 1]++;
    for (size_t i = 0; i <= most; i++)
        starts[i + 1] += starts[i];
    Vertices found = {arena_alloc_raw(arena, count * sizeof(Vertex)), count, count};
    for (size_t i = 0; i < count; i++)
        found.items[starts[most - points[i]]++] = left[i];
    return found;
}

static bool occurs(const Snapshot *snapshot, const char *term)
{
    for (size_t i = 0; i < snapshot->nodes.count; i++)
        if (strstr(snapshot->search->records[i].text, term))
            return true;
    return false;
}

SearchMatches search_nodes(Arena *arena, const Snapshot *snapshot, const SearchQuery *query)
{
    Vertices among = filtered(arena, snapshot, query);
    SearchMatches matches = {ranked(arena, snapshot, among, &query->terms)};
    if (matches.found.count || !among.count)
        return matches;
    Strings mended = {0};
    bool changed = false;
    for (size_t i = 0; i < query->terms.count; i++) {
        const char *term = query->terms.items[i];
        const char *better = query->terms.count > 1 && occurs(snapshot, term)
                                 ? term
                                 : spelling_mend(arena, snapshot->search->spelling, term);
        if (!better)
            return matches;
        changed |= !text_is(term, better);
        PUSH(arena, &mended, better);
    }
    if (changed && (matches.found = ranked(arena, snapshot, among, &mended)).count)
        matches.corrected = mended;
    return matches;
}

Strings search_near_ids(Arena *arena, const Snapshot *snapshot, const char *id, size_t most)
{
    Strings parts = text_split(arena, id, "."), ids = {0};
    if (!parts.count)
        return ids;
    /* A source's name ends its id. Any other is the third part, before a version or a hash. */
    bool third = parts.count > 2 && !text_is(parts.items[0], "source");
    const char *name = parts.items[third ? 2 : parts.count - 1];
    SearchQuery query = {0};
    PUSH(arena, &query.terms, text_lower(arena, name));
    Vertices found = search_nodes(arena, snapshot, &query).found;
    for (size_t i = 0; i < found.count && i < most; i++)
        PUSH(arena, &ids, snapshot->nodes.items[found.items[i]]->id);
    return ids;
}
