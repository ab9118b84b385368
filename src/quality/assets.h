/* An asset is a table or a file, however many suites watch it. */
#pragma once

#include "artifacts/snapshot.h"
#include "quality/engine/engine.h"

/* The namespace of a relation known only from a manifest. It gives way to the real one. */
#define DBT_NAMESPACE "dbt://"

/* Finds or makes the asset, and marks it seen. Only `namespace`, `name`, `unique_id` and `tags` are
 * read. */
MUST_USE Error *asset_upsert(Call *call, const char *connection_id, const TargetInfo *identity,
                             const char **asset_id);
MUST_USE Error *asset_of_node(Call *call, const char *connection_id, const char *namespace,
                              const DbtNode *node, const char **asset_id);
bool node_is_relation(const DbtNode *node);
/* What can be said of a target that does not open. */
const TargetInfo *identity_unopened(Call *call, const Origin *origin, const Json *spec);

/* A page of summaries, by the call's `search`, `limit` and `offset`. */
MUST_USE Error *assets_page(Call *call, Json **rows, int64_t *total);
/* ERR_NOT_FOUND if there is no such asset. */
MUST_USE Error *asset_summary(Call *call, const char *asset_id, Json **out);
MUST_USE Error *asset_scorecard(Call *call, const char *asset_id, Json **out);
/* Those that the caller can see. */
MUST_USE Error *asset_suites(Call *call, const char *asset_id, Json **out);
