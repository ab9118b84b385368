/* What only dbt's own log file knows, whoever ran dbt. */
#pragma once

#include "artifacts/snapshot.h"

/* A command that fails while parsing leaves the earlier artifacts in place. If the snapshot is of a
 * project's target folder, and that has happened since its results, a sentence with the failure;
 * else NULL. */
const char *dbt_later_failure(Arena *arena, const Snapshot *snapshot);
