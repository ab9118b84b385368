/* A few of the rows on which dbt's tests failed. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

/* Runs the SQL of the first tests among a report's nodes that failed or warned, and adds to each
 * `failing_rows`, masked, or else `failing_rows_error`. A NULL target is the default one. */
void add_failing_rows(Call *call, const Snapshot *snapshot, const char *target, Json *nodes);
