/* From the four files' text to a snapshot. Private to this folder. */
#pragma once

#include "artifacts/entries.h"

/* Only these keys are kept, so nothing of `env` can leak. */
typedef struct {
    const char *schema_url, *dbt_version, *generated_at, *invocation_id;
    const char *project_name, *project_id, *adapter_type;
} Metadata;

/* One file's share of the work. Each fills its own fields of the snapshot, from its own arena, so
 * the four can be parsed at once. */
typedef struct {
    Snapshot *snapshot;
    ArtifactKind kind;
    Arena *arena;
    JsonSpan text;
    TextPool pool;
    Metadata metadata;
    VEC(Entry) tables; /* of a catalog: each key and span */
} FileParse;

/* Keeps the entry if it is one of the metadata's. */
void metadata_take(Arena *arena, Metadata *metadata, const Entry *entry);
/* Refuses a foreign or too-old file, by its metadata. */
MUST_USE Error *metadata_check(FileParse *file);

MUST_USE Error *parse_manifest(FileParse *file);
MUST_USE Error *parse_run_results(FileParse *file);
MUST_USE Error *parse_catalog(FileParse *file);
MUST_USE Error *parse_sources(FileParse *file);

/* Joins what the other files hold to the manifest's nodes. */
void parse_join(Snapshot *snapshot, const FileParse *catalog);
/* "model" for model.shop.orders. */
const char *type_of_id(TextPool *pool, const char *id);
