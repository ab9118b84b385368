/* What the tools and the resources of this toolset share. */
#pragma once

#include "artifacts/workspace.h"

Workspace *caller_workspace(Call *call);
/* The root that an argument names, trimmed, if the caller may read it. */
MUST_USE Error *permitted_root(Call *call, const char *given, const char **out);
/* As active_snapshot(), with the root's state. */
MUST_USE Error *active_root(Call *call, RootView *out);

/* These results have closed keys, so the registry adds no notes to them. This copies in those
 * made so far, for clients that read nothing but the structured result. */
void put_notes(Call *call, Json *result);
/* A sentence if the run's statuses do not mean what they say; else NULL. */
const char *run_caveat(Arena *arena, const Snapshot *snapshot);
void note_left_out_files(Call *call, const Snapshot *snapshot);
void note_missing_results(Call *call, const Snapshot *snapshot);
/* A misspelt type matches nothing, which must not read as "there are none". */
void note_unknown_types(Call *call, const Snapshot *snapshot, const Strings *types);

/* The node that `uniqueId` names; the command line also takes a model's name. */
MUST_USE Error *node_argument(Call *call, const Snapshot *snapshot, const DbtNode **out);
/* For the tools that answer an unknown id with nothing. */
void note_unknown_node(Call *call, const Error *error);

/* The keys that a status and every resource begin with. */
Json *root_state_json(JsonDoc *doc, const RootView *root);
Json *status_json(Call *call, RootView *root);
Json *resource_json(Call *call, const Snapshot *snapshot, const DbtNode *node, bool with_code);
/* Cut at the contract's limit, with a line that says so. NULL stays NULL. */
const char *bounded_sql(Arena *arena, const char *sql);
Json *run_summary_json(Call *call, const Snapshot *snapshot);
/* "unknown" unless the contract has a block for the manifest's adapter. */
const char *warehouse_type(Arena *arena, const Snapshot *snapshot);
/* Appends what the search and the dependencies both say of a node. */
void put_node_identity(JsonDoc *doc, Json *item, const DbtNode *node);
/* Every ancestor or descendant, unpaged. */
Json *all_dependencies_json(Call *call, const Snapshot *snapshot, const DbtNode *node,
                            GraphDirection direction);
