/* The work of one run: its suite's checks through the engine, and the results into the store. */
#pragma once

#include "quality/engine/engine.h"

/* The run must be running. An error means that it has failed, and is not yet marked so. */
MUST_USE Error *run_evaluate(Call *call, const char *run_id);
/* Sets a comparison's `source` from its definition. */
MUST_USE Error *check_find_source(Call *call, Check *check);
