/* The parts of dbt_tools_get_resource's answer. Each gives NULL where the node has no such part.
 * `entry` is the node's whole manifest entry. */
#pragma once

#include "artifacts/snapshot.h"

Json *definition_json(JsonDoc *doc, const DbtNode *node, const Json *entry);
Json *semantics_json(JsonDoc *doc, const Snapshot *snapshot, const DbtNode *node,
                     const Json *entry);
Json *response_fields_json(JsonDoc *doc, const NodeResult *result);
Json *catalog_stats_json(JsonDoc *doc, const DbtNode *node);
Json *freshness_json(JsonDoc *doc, const DbtNode *node);
