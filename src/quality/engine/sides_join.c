/* While the two sides are too large to join in memory, both are split by a hash of their keys. */
#include <string.h>

#include "base/buf.h"
#include "quality/engine/sides.h"

enum {
    JOINED_BYTES = 4 << 20,
    PARTS = 32,
    MOST_SPLITS = 6, /* rows that are still together then share a key, which ends the join */
};

typedef struct {
    Json **cells; /* NULL after the last row */
    const char *key;
} Row;

static Json **cells_of(Arena *scratch, const Json *row)
{
    Json **cells = NEW_ARRAY(scratch, Json *, json_count(row)), **next = cells;
    EACH_ITEM (cell, row)
        *next++ = cell;
    return cells;
}

static Error *next_row(const SideJoin *join, size_t side, Spool *spool, Arena *scratch, Row *out)
{
    Json *row = NULL;
    TRY(call_check_cancelled(join->call));
    TRY(spool_next(spool, json_doc(scratch), &row));
    *out = (Row){row ? cells_of(scratch, row) : NULL};
    Buf key = {.arena = scratch};
    for (size_t i = 0; row && i < join->keys.count; i++) {
        const ColumnPair *pair = &join->keys.items[i];
        const char *part = cell_key(scratch, out->cells[pair->at[side]], pair->likeness);
        if (!part)
            return fail(join->call->arena, ERR_FAILED, "The %s has a row without %s",
                        join->sides[side].label, pair->name);
        buf_puts(&key, join->keys.count > 1
                           ? json_text(scratch, json_string(json_doc(scratch), part))
                           : part);
    }
    out->key = buf_text(&key);
    return NULL;
}

typedef struct {
    const char *source_line; /* NULL once it has been paired, and for a key of the target alone */
    bool seen[2];
} Entry;

typedef struct {
    Arena *arena;
    Map by_key;
    VEC(Entry *) in_order;
} Index;

static Error *report(const SideJoin *join, Arena *scratch, Entry *entry, Json **target)
{
    Json *source = NULL;
    if (entry->source_line)
        TRY(error_copy(join->call->arena, json_parse(json_doc(scratch), entry->source_line,
                                                     strlen(entry->source_line), &source)));
    entry->source_line = NULL;
    if (source || target)
        join->each(join->context, scratch,
                   (Json * *const[]){source ? cells_of(scratch, source) : NULL, target});
    return NULL;
}

static Error *enter_rows(const SideJoin *join, size_t side, Spool *spool, Index *index)
{
    for (;;) {
        AUTO(arena_release) Arena scratch = {0};
        Row row;
        TRY(next_row(join, side, spool, &scratch, &row));
        if (!row.cells)
            return NULL;
        Entry *entry = map_get(&index->by_key, row.key);
        if (!entry) {
            entry = NEW(index->arena, Entry);
            map_put(index->arena, &index->by_key, arena_strdup(index->arena, row.key), entry);
            PUSH(index->arena, &index->in_order, entry);
        }
        if (entry->seen[side])
            return fail(join->call->arena, ERR_FAILED, "The %s has duplicate keys",
                        join->sides[side].label);
        entry->seen[side] = true;
        if (side == SOURCE)
            entry->source_line = arena_strdup(index->arena, spool->line);
        else
            TRY(report(join, &scratch, entry, row.cells));
    }
}

static Error *join_in_memory(const SideJoin *join, Spool *const spools[2])
{
    AUTO(arena_release) Arena arena = {0};
    Index index = {&arena};
    TRY(enter_rows(join, SOURCE, spools[SOURCE], &index));
    TRY(enter_rows(join, TARGET, spools[TARGET], &index));
    for (size_t i = 0; i < index.in_order.count; i++) {
        AUTO(arena_release) Arena scratch = {0};
        TRY(report(join, &scratch, index.in_order.items[i], NULL));
    }
    return NULL;
}

/* FNV-1a and a mix; each depth takes other bits of it. */
static size_t part_of(const char *key, int depth)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *key; key++)
        hash = (hash ^ (uint8_t)*key) * UINT64_C(0x100000001b3);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash >> (59 - 5 * depth)) % PARTS;
}

static Error *split(const SideJoin *join, size_t side, Spool *spool, int depth,
                    Spool *parts[PARTS][2])
{
    for (;;) {
        AUTO(arena_release) Arena scratch = {0};
        Row row;
        TRY(next_row(join, side, spool, &scratch, &row));
        if (!row.cells)
            return NULL;
        spool_add(parts[part_of(row.key, depth)][side], spool->line);
    }
}

static Error *join_spools(const SideJoin *join, Spool *const spools[2], int depth)
{
    TRY(spool_rewind(spools[SOURCE]));
    TRY(spool_rewind(spools[TARGET]));
    if (spools[SOURCE]->bytes + spools[TARGET]->bytes <= JOINED_BYTES || depth == MOST_SPLITS)
        return join_in_memory(join, spools);
    AUTO(arena_release) Arena files = {0};
    Spool *parts[PARTS][2];
    for (size_t side = SOURCE; side <= TARGET; side++) {
        for (size_t i = 0; i < PARTS; i++)
            TRY(spool_open(join->call->arena, &files, &parts[i][side]));
        TRY(split(join, side, spools[side], depth, parts));
    }
    for (size_t i = 0; i < PARTS; i++)
        TRY(join_spools(join, parts[i], depth + 1));
    return NULL;
}

Error *sides_join(const SideJoin *join)
{
    return join_spools(join, (Spool *const[]){join->sides[SOURCE].rows, join->sides[TARGET].rows},
                       0);
}
