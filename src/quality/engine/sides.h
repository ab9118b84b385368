/* The two tables of a comparison, read into memory, since they may live in different databases. */
#pragma once

#include "quality/engine/trial.h"

typedef struct {
    const char *label; /* source or target */
    TableColumns columns;
    VEC(Json **) rows; /* each has a cell for each column */
} Side;

/* The rows live in `scratch`. */
MUST_USE Error *sides_read(Trial *trial, Arena *scratch, Side *source, Side *target);

/* How two columns are compared. */
typedef enum { AS_TEXT, AS_NUMBERS, AS_MOMENTS } Likeness;
Likeness sides_likeness(Arena *scratch, const Side *const sides[2], const size_t columns[2]);
/* The same text for cells that are equal; NULL for a missing one, or one that cannot be read so. */
const char *cell_key(Arena *scratch, const Json *cell, Likeness likeness);
