/* Five-field cron lines, in a zone's wall time. */
#pragma once

#include "base/error.h"

/* The first match strictly after `after`. A time that the clocks skip matches as the gap ends. One
 * that they repeat matches once, unless the line runs in every hour. */
MUST_USE Error *cron_next(Arena *arena, const char *line, const char *zone, int64_t after,
                          int64_t *next);
