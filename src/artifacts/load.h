/* From a root to its snapshot. Whoever asks for the same files shares one snapshot. */
#pragma once

#include "artifacts/snapshot.h"
#include "objects/objects.h"

/* Lists the root, which is a folder or a bucket's URL, and parses its files unless a snapshot of
 * them is alive. The result lives at least as long as the call. */
MUST_USE Error *snapshot_load(Call *call, const char *root, const Snapshot **out);
/* For a root with access of its own. What it reads is shared with no one. */
MUST_USE Error *snapshot_load_from(Call *call, const ObjectRoot *root, const Snapshot **out);

/* For holders that no arena outlives. Both accept NULL. */
const Snapshot *snapshot_retain(const Snapshot *snapshot);
void snapshot_release(const Snapshot *snapshot);
/* Lets go of those that snapshot_current() keeps. */
void snapshots_forget(void);
