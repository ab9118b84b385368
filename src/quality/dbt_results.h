/* dbt's results, restated as checks with verdicts. Nothing here touches the store. */
#pragma once

#include "artifacts/snapshot.h"
#include "quality/engine/engine.h"

/* The checks on one resource. Each definition has a `dbt_id`. */
typedef struct {
    const DbtNode *subject; /* what was tested; a test of nothing in particular is its own */
    VEC(Check) checks;
} DbtVerdicts;
typedef VEC(DbtVerdicts *) DbtVerdictList;

DbtVerdictList dbt_test_verdicts(Call *call, const Snapshot *snapshot);
DbtVerdictList dbt_freshness_verdicts(Call *call, const Snapshot *snapshot);
