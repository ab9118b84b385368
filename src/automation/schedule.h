/* Suites that run at the times of a cron line. */
#pragma once

#include "base/call.h"

#define SCHEDULE_COLUMNS                                                                           \
    " id, suite_id, cron, timezone, enabled AS [enabled:bool], last_run_at, next_run_at,"          \
    " last_skip_reason, skipped_count "

/* A NULL zone is UTC. The errors are labelled invalid_cron and invalid_timezone. */
MUST_USE Error *schedule_validate(Call *call, const char *cron, const char *zone);
/* Gives the new row, and adds a note to the reply if no server is there to fire it. */
MUST_USE Error *schedule_create(Call *call, const char *suite_id, const char *cron,
                                const char *zone, bool enabled, Json **out);
/* `changes` may hold cron, timezone and enabled. */
MUST_USE Error *schedule_update(Call *call, const char *id, const Json *changes, Json **out);
/* For one that another caller deleted after the gate had found it. */
MUST_USE Error *schedule_gone(Call *call);

/* Moves one due schedule on and queues its run, in one transaction: hence exactly once. */
MUST_USE Error *schedules_fire_next(Call *call, bool *busy);
