/* The samples of several checks from one query. */
#pragma once

#include "quality/engine/trial.h"

enum { SAMPLES_IN_A_QUERY = 100 };
typedef VEC(Trial *) Trials;

bool sample_can_be_shared(const Trial *trial);
/* Sets `failures.sampled` of the trials that it can serve. After a failed query the rest go
 * without, so that each meets its own error. Fails only with an error that ends the run. */
MUST_USE Error *samples_take(Trials trials, const char *identifier);
