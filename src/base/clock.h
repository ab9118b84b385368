/* Time, in seconds. */
#pragma once

#include <time.h>

#include "base/arena.h"

double clock_steady(void); /* for durations and deadlines */
double clock_now(void);    /* since the epoch */
void clock_sleep(double seconds);
/* That long from now, for pthread_cond_timedwait. */
struct timespec clock_deadline(double seconds);
/* UTC at a fixed width, so that text order is time order: 2027-01-02T03:04:05.678901+00:00 */
const char *time_iso(Arena *arena, double epoch);
/* ISO 8601: a date, then perhaps a time, a fraction and an offset. No offset means UTC. */
bool time_parse(const char *text, double *epoch);
