/* Lineage between assets, taken from dbt's manifests. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

/* Replaces the edges of a dbt provider's connection, and makes an asset of each relation. */
MUST_USE Error *asset_lineage_refresh(Call *call, const char *connection_id,
                                      const Snapshot *snapshot);
/* The same for the local connection, whose relations lie in that namespace. */
MUST_USE Error *asset_lineage_refresh_local(Call *call, const char *namespace,
                                            const Snapshot *snapshot);
/* [{id, namespace, name, env, is_monitored, depth}], nearest first, to a depth of 10. */
MUST_USE Error *asset_relatives(Call *call, const char *asset_id, GraphDirection direction,
                                Json **out);
/* {upstream, downstream, edges, qualified_by} */
MUST_USE Error *asset_lineage(Call *call, const char *asset_id, Json **out);
