/* What the store forgets. */
#pragma once

#include "base/call.h"

/* Purges old samples, audit events, assets and, if `run_days` is set, runs. Gives the counts. */
MUST_USE Error *retention_apply(Call *call, Json **out);
/* The same, unless it has been done today. */
MUST_USE Error *retention_apply_daily(Call *call);
