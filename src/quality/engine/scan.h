/* Gathers the aggregates that checks want, and answers all of them with one query.
 *
 * Code asks for every measure that it needs, then calls scan_ready. While any is unknown that gives
 * SCAN_PENDING, and the code is run again after scan_run. So a check reads as straight-line code,
 * even if its second measure depends on its first. */
#pragma once

#include "base/map.h"
#include "quality/engine/source.h"

typedef struct {
    Target *target;
    Map known; /* by relation and SQL, so that checks share measures */
    VEC(struct Measure *) wanted;
    Error *obstacle; /* of the measures asked since the last scan_ready */
} Scan;

extern Error *const SCAN_PENDING;

/* The aggregate's value, or NULL if it is not known. SQL's NULL is JSON's null. */
const Json *scan_measure(Scan *scan, const Sql *from, const Sql *aggregate);
/* The rows of `from` where that is true; all of them if `where` is NULL. */
double scan_count(Scan *scan, const Sql *from, const Sql *where);
const Json *scan_rows(Scan *scan); /* those of the target, or of its sample */
MUST_USE Error *scan_ready(Scan *scan);
/* A measure that cannot be taken keeps its own error. This fails only if no query can succeed.
 * The target's rows are always counted. */
MUST_USE Error *scan_run(Scan *scan);
bool error_ends_run(const Error *error);
