/* Runs are queued in the store and claimed through it, so any number of processes may share them.
 */
#pragma once

#include "base/call.h"

typedef struct {
    const char *suite_id, *triggered_by;
    const char *once_key;  /* a suite gets one run for each; may be NULL */
    const Json *upstream;  /* the evidence's upstream_pipeline_run; may be NULL */
    const Json *check_ids; /* NULL runs every check */
    bool for_any_server;   /* it outlives this process, and whichever `serve` wakes first runs it */
} RunRequest;

/* Joins the caller's transaction. `*run_id` is NULL if the key has had its run. A suite that cannot
 * run is an error labelled suite_target_invalid. */
MUST_USE Error *run_queue(Call *call, const RunRequest *request, const char **run_id);
/* After the commit: carries out queued runs in the background. On DOOR_HTTP these include the runs
 * for any server, so `serve` calls this as it starts and at each tick. */
void runs_wake(Door door);
/* Carries out a queued run and waits for it. How it ended is in the store. */
MUST_USE Error *run_carry_out(Call *call, const char *run_id);
MUST_USE Error *run_cancel(Call *call, const char *run_id);
/* Fails the runs whose process has died, and those that waited an hour. Cheap if there are none. */
MUST_USE Error *runs_fail_abandoned(Call *call);
