/* The life of an HTTP server. */
#pragma once

#include "app/http/listener.h"

/* Fills in the plan's handler. Gives the URL that it listens at. */
MUST_USE Error *server_start(Arena *arena, ListenPlan plan, const char **url);
/* Returns after a signal, once the requests in hand have been answered. */
void server_run_until_stopped(void);
