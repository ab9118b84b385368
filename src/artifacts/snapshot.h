/* One root of dbt artifacts, parsed. A snapshot never changes, so any thread may read it.
 *
 * An absent, null or empty string is NULL, and an unknown number is NAN. What the structs lack is
 * parsed on demand from that one entry's text, in microseconds. */
#pragma once

#include "artifacts/graph.h"
#include "base/json.h"
#include "base/map.h"

/* The text of one JSON value, already checked. */
typedef struct {
    const char *text; /* NULL if there is none */
    size_t length;
} JsonSpan;

typedef enum {
    METRIC_BYTES_PROCESSED,
    METRIC_BYTES_BILLED,
    METRIC_SLOT_MS,
    METRIC_ROWS_AFFECTED,
    METRIC_ROWS_INSERTED,
    METRIC_ROWS_UPDATED,
    METRIC_ROWS_DELETED,
    METRIC_ROWS_DUPLICATED,
    METRIC_COUNT
} AdapterMetric;

/* One entry of run_results.json. Mind `Snapshot.executed` before calling it built or passed. */
typedef struct {
    const char *id;
    const struct DbtNode *node; /* NULL if the manifest lacks the id */
    const char *type;           /* the node's, or else the id's prefix */
    const char *status;         /* in lower case; "unknown" if it has none */
    const char *message, *thread_id;
    double seconds, failures;
    double metrics[METRIC_COUNT];
    bool has_adapter_data;
    JsonSpan json; /* timing, adapter_response, compiled_code, batch_results */
} NodeResult;

/* One entry of sources.json. A source without one was not measured, which never means fresh. */
typedef struct {
    const char *id;
    const char *status; /* in lower case: pass, warn, error, runtime error */
    const char *max_loaded_at, *snapshotted_at, *error;
    double age_seconds;
    JsonSpan json; /* criteria, timing */
} NodeFreshness;

/* Anything in the manifest's graph: model, seed, snapshot, test, source, macro, exposure... */
typedef struct DbtNode {
    Vertex vertex;                /* its place in `Snapshot.nodes` and in the graph */
    const char *id, *name, *type; /* never NULL; `type` is dbt's resource_type */
    const char *package, *path, *original_file_path, *patch_path, *description;
    const char *database, *schema;
    const char *alias;         /* of a source: its identifier */
    const char *relation_name; /* already quoted */
    const char *materialized, *language;
    const char *checksum; /* dbt's SHA-256 of the file, in hex */
    const char *source_name;
    const char *version, *latest_version;
    /* Of tests. Only a generic test has a `test_name`, such as not_null. */
    const char *test_name, *column_name;
    const struct DbtNode *tested; /* attached_node, else the first parent that is no test */
    Strings tags;
    const NodeResult *result;       /* NULL if it was not in the last command */
    const NodeFreshness *freshness; /* NULL if it was not measured */
    JsonSpan json, catalog;
    const struct DbtNode *namesake; /* private: the next in `by_name` */
} DbtNode;

/* Of a file's metadata, only what cannot hold a secret. */
typedef struct {
    bool present;
    const char *dbt_version, *generated_at, *invocation_id;
    const char *problem; /* why a catalog or sources file that exists counts as absent */
} ArtifactInfo;

typedef enum {
    ARTIFACT_MANIFEST,
    ARTIFACT_RUN_RESULTS,
    ARTIFACT_CATALOG,
    ARTIFACT_SOURCES,
    ARTIFACT_KINDS
} ArtifactKind;

typedef struct Snapshot {
    const char *location;      /* an absolute folder, or a bucket's URL */
    const char *version_token; /* changes whenever a file does */
    ArtifactInfo files[ARTIFACT_KINDS];
    const char *project_name, *adapter_type;

    VEC(DbtNode *) nodes; /* in id order */
    Graph graph;          /* macros are parents of their users */
    Strings disabled;     /* ids */

    const char *command;         /* that wrote the results: build, test, generate... */
    const char *target_name;     /* the profile target, if the command named one */
    bool executed;               /* false after compile, show, docs generate: nothing was run */
    bool lacks_data;             /* the command had --empty or --sample */
    double elapsed_seconds;      /* of the whole command */
    VEC(NodeResult) results;     /* in file order */
    VEC(NodeFreshness) measured; /* likewise */

    Map by_id, by_name; /* private: use the functions below */
    const struct SearchIndex *search;
    const struct RunDigest *digest;
} Snapshot;

/* The folder's artifacts as they are now, parsed again only if a file has changed. The snapshot
 * lives at least as long as `arena`. ERR_NOT_FOUND if the folder has no manifest; a broken file is
 * an error too, never an older snapshot. */
MUST_USE Error *snapshot_current(Arena *arena, const char *folder, const Snapshot **out);
/* Makes the snapshot live at least as long as another arena. */
void snapshot_pin(Arena *arena, const Snapshot *snapshot);

/* False if dbt only compiles under that `args.which`, so that its results prove nothing. */
bool command_executes(const char *command);

const DbtNode *snapshot_node(const Snapshot *snapshot, const char *id); /* NULL if unknown */
/* As ref() does: a model, seed or snapshot. Without a `package`, the root project's wins; without
 * a `version`, the latest. NULL if unknown. */
const DbtNode *snapshot_ref(const Snapshot *snapshot, const char *package, const char *name,
                            const char *version);
const DbtNode *snapshot_source(const Snapshot *snapshot, const char *source, const char *table);
/* What a user typed: an id, a ref() name, package.name, name.v2 or source.table. An unknown one is
 * ERR_NOT_FOUND, with the nearest names. */
MUST_USE Error *snapshot_find(Arena *arena, const Snapshot *snapshot, const char *name,
                              const DbtNode **out);

bool node_is(const DbtNode *node, const char *type);
bool node_is_test(const DbtNode *node); /* a data test or a unit test */
bool node_is_refable(const DbtNode *node);

/* A fresh copy of an entry, which the caller may take apart; NULL if there is none. Of `node->json`
 * it is the whole manifest entry: config, test_metadata, depends_on, refs, fqn, meta... */
Json *span_json(JsonDoc *doc, JsonSpan span);
const char *node_raw_code(Arena *arena, const DbtNode *node);
/* The manifest's, else the run result's. NULL if the last command did not compile the node. */
const char *node_compiled_code(Arena *arena, const DbtNode *node);
typedef struct {
    const char *raw, *compiled;
} NodeCode;
NodeCode node_code(Arena *arena, const DbtNode *node); /* both, for the cost of one */

typedef struct {
    const char *name, *type, *description;
} DbtColumn;
typedef VEC(DbtColumn) DbtColumns;

DbtColumns node_declared_columns(Arena *arena, const DbtNode *node); /* those in YAML */
DbtColumns node_catalog_columns(Arena *arena, const DbtNode *node);  /* in the table's order */

typedef enum { TONE_NEUTRAL, TONE_POSITIVE, TONE_WARNING, TONE_DANGER, TONE_SKIPPED } StatusTone;

/* Of a result's or a freshness status. One that we do not know is neutral, never positive. */
StatusTone status_tone(const char *status);
