/* JSON values kept on disk, one on each line, in a file that has no name. */
#pragma once

#include <stdio.h>

#include "base/json.h"

typedef struct {
    Arena *errors;
    FILE *file;
    size_t bytes;
    char *line; /* that spool_next read */
    size_t capacity;
} Spool;

/* It lasts as long as `owner`. */
MUST_USE Error *spool_open(Arena *errors, Arena *owner, Spool **out);
void spool_add(Spool *spool, const char *line);
/* Ends writing, and reports whether all of it was kept. */
MUST_USE Error *spool_rewind(Spool *spool);
/* `*value` is NULL after the last. */
MUST_USE Error *spool_next(Spool *spool, JsonDoc *doc, Json **value);
