/* Results into the store, whether plumbline or dbt produced them. A check's `definition` is its
 * stored row, with `id` and `version_no`. */
#pragma once

#include "quality/engine/engine.h"

/* A run that starts as running, for results that exist already. `at` NULL is now. `*run_id` is NULL
 * if the key has had its run. */
MUST_USE Error *run_open(Call *call, const char *suite_id, const char *triggered_by,
                         const char *once_key, const char *at, const char **run_id);
/* Each of these does nothing unless the run is still running. */
MUST_USE Error *run_record_result(Call *call, const char *run_id, const Check *check);
/* All in one commit: results, baselines, the suite's standing, incidents, and the run's success. */
MUST_USE Error *run_record(Call *call, const char *run_id, const Check *checks, size_t count,
                           const Json *reading);
/* Ends a queued or running run as failed or cancelled, and drops its results. */
MUST_USE Error *run_stop(Call *call, const char *run_id, const char *status, const char *reason,
                         bool *stopped);
/* Sums the latest statuses of the suite's checks into its row. */
MUST_USE Error *suite_recount(Call *call, const char *suite_id);
/* "manual:<user>" or "mcp:<user>". */
const char *triggered_by_caller(const Call *call);
