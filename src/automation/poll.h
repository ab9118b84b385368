/* Asks orchestrators for their runs, to catch what their events missed. */
#pragma once

#include "base/call.h"

/* For test_connection. It records nothing, and the error holds only fixed words. */
MUST_USE Error *pipeline_connection_test(Call *call, const char *connection_id);
/* Adds runs, triggered and error to the connection's {id}. That error may name the host. */
MUST_USE Error *poll_connection(Call *call, Json *connection);
/* Makes that provider's connections due now. */
MUST_USE Error *polls_hasten(Call *call, const char *provider);

/* Steps of the background work. */
MUST_USE Error *polls_do_next(Call *call, bool *busy);
MUST_USE Error *polls_watch_for_stall(Call *call);
