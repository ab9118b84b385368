/* From the four files' text to a snapshot. Private to this folder. */
#pragma once

#include "artifacts/entries.h"

/* One file's share of the work. Each fills its own fields of the snapshot, from its own arena, so
 * the four can be parsed at once. */
typedef struct {
    Snapshot *snapshot;
    ArtifactKind kind;
    Arena *arena;
    JsonSpan text;
    TextPool pool;
    const char *schema_url;
    VEC(Entry) tables; /* of a catalog: each key and span */
} FileParse;

/* Reads the metadata, gives every entry to `visit`, and refuses a foreign or too-old file. */
MUST_USE Error *parse_artifact(FileParse *file, EntryVisitor *visit, void *context);

MUST_USE Error *parse_manifest(FileParse *file);
MUST_USE Error *parse_run_results(FileParse *file);
MUST_USE Error *parse_catalog(FileParse *file);
MUST_USE Error *parse_sources(FileParse *file);

/* Joins what the other files hold to the manifest's nodes. */
void parse_join(Snapshot *snapshot, const FileParse *catalog);
/* "model" for model.shop.orders. */
const char *type_of_id(TextPool *pool, const char *id);
