/* Which artifacts a call reads. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

/* The snapshot of the call's `target` argument, if its tool has one, else of the caller's active
 * root, which at first is the project's target folder. It lives as long as the call. If the files
 * have become unreadable it is the last good one, and the call gains a note that says so. */
MUST_USE Error *active_snapshot(Call *call, const Snapshot **out);
