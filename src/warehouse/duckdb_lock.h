/* DuckDB's own lock belongs to the process, and falls when any of its threads closes the file. This
 * one belongs to the descriptor, so each connection keeps writers out by itself. */
#pragma once

#include "base/call.h"

/* Waits briefly for a writer to leave, then names it. Close `*lock` even after a failure. */
MUST_USE Error *database_lock(Call *call, const char *path, int *lock);
