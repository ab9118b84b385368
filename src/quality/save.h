/* Keeps checks that have just been evaluated as a suite, with their results as its run. */
#pragma once

#include "quality/engine/engine.h"

typedef struct {
    const char *connection_id; /* NULL is the local one */
    const char *name;
    const Json *spec;
    const TargetInfo *info; /* NULL if the target did not open */
    const Json *reading;    /* target_reading(); may be NULL */
    const Check *checks;    /* their results not yet masked; without results no run is recorded */
    size_t count;
} SuiteToSave;

/* Close the target first. If the caller has a suite of that name on that target, the checks that it
 * lacks are added to it. Gives {suite_id, run_id, checks_added}. Joins the caller's transaction. */
MUST_USE Error *suite_save(Call *call, const SuiteToSave *suite, Json **out);
