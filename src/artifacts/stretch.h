/* What one thread gathers from its stretch of manifest.json. Private to this folder. */
#pragma once

#include "artifacts/parse.h"

enum { FIELD_SLOTS = 256 };

/* Ids, which may belong to another stretch or to nothing. */
typedef struct {
    JsonSpan parent, child;
} IdPair;
typedef VEC(IdPair) IdPairs;

typedef enum { FROM_PARENT_MAP, FROM_DEPENDS_ON, EDGE_ORIGINS } EdgeOrigin;

typedef struct {
    Arena arena, scratch; /* for as long as the snapshot, and as the load */
    TextPool pool;
    Metadata metadata;
    VEC(DbtNode *) nodes;
    Strings disabled;
    IdPairs links[EDGE_ORIGINS], tested;
    GraphEdges edges[EDGE_ORIGINS];
    const struct Field *field_slots[FIELD_SLOTS];
} Gathered;

/* It is released with `arena`, if not before. */
Gathered *gathered_new(Arena *arena);
void gathered_release(void *gathered);
EntryVisitor gather_entry;
