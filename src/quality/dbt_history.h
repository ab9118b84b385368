/* dbt's tests and source freshness as checks: a suite for each tested resource and target, a run
 * for each invocation. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

/* Recording an invocation again does nothing. A NULL `target` is the one that the results name, or
 * else the default. */
MUST_USE Error *history_record_dbt(Call *call, const Snapshot *snapshot, const char *target);
/* Brings the store up to date before it is read: fails abandoned runs, and takes in the lineage and
 * results in the project's target folder if they have changed, whoever ran dbt. */
MUST_USE Error *history_catch_up(Call *call);
/* The name under which the default target's results are kept. */
const char *history_default_target(Call *call);
