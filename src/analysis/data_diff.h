/* How the rows of two queries differ, worked out by the engine in one query. */
#pragma once

#include "quality/mask.h"
#include "warehouse/catalog.h"

typedef struct {
    const Sql *ctes;           /* what follows WITH */
    const Sql *before, *after; /* the names of two of them */
    VEC(Strings) keys;         /* sets of columns that should be unique; the first fit is used */
    Strings skipped;           /* columns not to compare */
    Strings suspects;          /* columns that may differ: shown in examples unless sensitive */
    Masking masking;
} DataDiff;

/* Puts into `out`: matched_on (NULL for whole rows), rows_before, rows_after, rows_added,
 * rows_removed, rows_changed, columns, examples and perhaps a note. */
MUST_USE Error *data_diff(Call *call, Connection *connection, const DataDiff *diff, Json *out);
