/* The two tables of a comparison. They may live in different databases, so each is copied to disk,
 * and they are joined here. */
#pragma once

#include "quality/engine/spool.h"
#include "quality/engine/trial.h"

enum { SOURCE, TARGET };
typedef enum { AS_TEXT, AS_NUMBERS, AS_MOMENTS, LIKENESSES } Likeness;

typedef struct {
    const char *label; /* source or target */
    TableColumns columns;
    const Json *provenance;
    bool (*unlike)[LIKENESSES]; /* for each column: some cell of it cannot be read so */
    Spool *rows;                /* arrays */
    int64_t count;
} Side;

typedef struct {
    const char *name; /* the target's */
    size_t at[2];
    Likeness likeness;
} ColumnPair;
typedef VEC(ColumnPair) ColumnPairs;

/* The rows last as long as `owner`. */
MUST_USE Error *sides_read(Trial *trial, Arena *owner, Side sides[2]);
Likeness sides_likeness(const Side sides[2], const size_t columns[2]);
/* The same text for cells that are equal; NULL for a missing one. */
const char *cell_key(Arena *scratch, const Json *cell, Likeness likeness);

/* A full outer join in bounded memory. A side that lacks the key has NULL for its cells. */
typedef struct {
    Call *call;
    const Side *sides;
    ColumnPairs keys;
    void (*each)(void *context, Arena *scratch, Json **const rows[2]);
    void *context;
} SideJoin;

/* Missing and duplicate keys are errors. */
MUST_USE Error *sides_join(const SideJoin *join);
