/* What the four files have in common, and the three that are joined to the manifest. */
#include "artifacts/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "artifacts/run.h"
#include "base/text.h"

enum { OLDEST_MANIFEST = 7 };

static const char *const SCHEMA_NAMES[ARTIFACT_KINDS] = {"manifest", "run-results", "catalog",
                                                         "sources"};

typedef struct {
    FileParse *file;
    EntryVisitor *visit;
    void *context;
} Visit;

/* Only the keys named here and by the visitors are kept, so `env` and `args` cannot leak. */
static void visit_entry(void *context, const Entry *entry)
{
    Visit *visit = context;
    FileParse *file = visit->file;
    if (text_is(entry->section, "metadata")) {
        ArtifactInfo *info = &file->snapshot->files[file->kind];
        const char **place = text_is(entry->key, "dbt_schema_version") ? &file->schema_url
                             : text_is(entry->key, "dbt_version")      ? &info->dbt_version
                             : text_is(entry->key, "generated_at")     ? &info->generated_at
                             : text_is(entry->key, "invocation_id")    ? &info->invocation_id
                                                                       : NULL;
        if (place)
            *place = value_text(file->arena, entry->value);
    }
    visit->visit(visit->context, entry);
}

/* The URL ends like /dbt/manifest/v12.json. */
static Error *check_schema(const FileParse *file)
{
    const char *wanted = SCHEMA_NAMES[file->kind];
    if (!file->schema_url)
        return fail(file->arena, ERR_FAILED,
                    "it is not a dbt %s file: metadata.dbt_schema_version is missing", wanted);
    const char *marker = arena_printf(file->arena, "/%s/v", wanted);
    const char *found = strstr(file->schema_url, marker);
    if (!found && !(file->kind == ARTIFACT_SOURCES && strstr(file->schema_url, "/freshness/v")))
        return fail(file->arena, ERR_FAILED, "it is not a dbt %s file: its schema is %.200s",
                    wanted, file->schema_url);
    long version = found ? strtol(found + strlen(marker), NULL, 10) : 0;
    if (file->kind == ARTIFACT_MANIFEST && version < OLDEST_MANIFEST)
        return hint(fail(file->arena, ERR_FAILED,
                         "manifest v%ld is too old: the oldest supported is v%d", version,
                         OLDEST_MANIFEST),
                    "Write it again with dbt 1.3 or later.");
    return NULL;
}

Error *parse_artifact(FileParse *file, EntryVisitor *visit, void *context)
{
    file->pool.arena = file->arena;
    TRY(entries_read(file->arena, file->text, visit_entry, &(Visit){file, visit, context}));
    return check_schema(file);
}

const char *type_of_id(TextPool *pool, const char *id)
{
    const char *type = pool_text(pool, id, strcspn(id, "."));
    return type ? type : "unknown";
}

static const char *status_of(FileParse *file, Arena *scratch, yyjson_val *entry)
{
    const char *status = member_text(scratch, entry, "status");
    status = status ? text_lower(scratch, status) : "unknown";
    return pool_text(&file->pool, status, strlen(status));
}

static bool is_result(const Entry *entry)
{
    return text_is(entry->section, "results") && !yyjson_is_null(entry->value);
}

/* A result without an id is kept all the same, since to drop it could hide a failure. */
static const char *id_of(FileParse *file, const Entry *entry)
{
    const char *id = member_text(file->arena, entry->value, "unique_id");
    return id ? id : "";
}

static void add_result(FileParse *file, const Entry *entry)
{
    const char *id = id_of(file, entry);
    AUTO(arena_release) Arena scratch = {0};
    NodeResult result = {
        .id = id,
        .type = type_of_id(&file->pool, id),
        .status = status_of(file, &scratch, entry->value),
        .message = member_text(file->arena, entry->value, "message"),
        .thread_id = pool_value(&file->pool, yyjson_obj_get(entry->value, "thread_id")),
        .seconds = member_number(entry->value, "execution_time"),
        .failures = member_number(entry->value, "failures"),
        .json = entry->span,
    };
    JsonDoc *doc = json_doc(&scratch);
    Json *response = yyjson_val_mut_copy(doc, yyjson_obj_get(entry->value, "adapter_response"));
    adapter_measure(adapter_response(doc, response), &result);
    PUSH(file->arena, &file->snapshot->results, result);
}

static void visit_run(void *context, const Entry *entry)
{
    FileParse *file = context;
    Snapshot *snapshot = file->snapshot;
    if (text_is(entry->section, "elapsed_time") && yyjson_is_num(entry->value))
        snapshot->elapsed_seconds = yyjson_get_num(entry->value);
    else if (text_is(entry->section, "args") && text_is(entry->key, "which"))
        snapshot->command = value_text(file->arena, entry->value);
    else if (text_is(entry->section, "args") && text_is(entry->key, "target"))
        snapshot->target_name = value_text(file->arena, entry->value);
    else if (is_result(entry))
        add_result(file, entry);
}

Error *parse_run_results(FileParse *file)
{
    static const char *const COMPILING[] = {"compile", "generate", "docs", "show",
                                            "parse",   "list",     "ls"};
    TRY(parse_artifact(file, visit_run, file));
    file->snapshot->executed = true;
    for (size_t i = 0; i < COUNT_OF(COMPILING); i++)
        if (text_is_nocase(file->snapshot->command, COMPILING[i]))
            file->snapshot->executed = false;
    return NULL;
}

static void visit_sources(void *context, const Entry *entry)
{
    FileParse *file = context;
    if (!is_result(entry))
        return;
    AUTO(arena_release) Arena scratch = {0};
    NodeFreshness freshness = {
        .id = id_of(file, entry),
        .status = status_of(file, &scratch, entry->value),
        .max_loaded_at = member_text(file->arena, entry->value, "max_loaded_at"),
        .snapshotted_at = member_text(file->arena, entry->value, "snapshotted_at"),
        .error = member_text(file->arena, entry->value, "error"),
        .age_seconds = member_number(entry->value, "max_loaded_at_time_ago_in_s"),
        .json = entry->span,
    };
    PUSH(file->arena, &file->snapshot->measured, freshness);
}

Error *parse_sources(FileParse *file)
{
    Error *error = parse_artifact(file, visit_sources, file);
    if (error)
        file->snapshot->measured.count = 0;
    return error;
}

static void visit_catalog(void *context, const Entry *entry)
{
    FileParse *file = context;
    if (entry->key && yyjson_is_obj(entry->value) &&
        (text_is(entry->section, "nodes") || text_is(entry->section, "sources")))
        PUSH(file->arena, &file->tables,
             (Entry){.key = arena_strdup(file->arena, entry->key), .span = entry->span});
}

Error *parse_catalog(FileParse *file)
{
    Error *error = parse_artifact(file, visit_catalog, file);
    if (error)
        file->tables.count = 0;
    return error;
}

void parse_join(Snapshot *snapshot, const FileParse *catalog)
{
    for (size_t i = 0; i < snapshot->results.count; i++) {
        NodeResult *result = &snapshot->results.items[i];
        DbtNode *node = (DbtNode *)snapshot_node(snapshot, result->id);
        if (node) {
            node->result = result;
            result->node = node;
            result->type = node->type;
        }
    }
    for (size_t i = 0; i < snapshot->measured.count; i++) {
        DbtNode *node = (DbtNode *)snapshot_node(snapshot, snapshot->measured.items[i].id);
        if (node)
            node->freshness = &snapshot->measured.items[i];
    }
    for (size_t i = 0; i < catalog->tables.count; i++) {
        DbtNode *node = (DbtNode *)snapshot_node(snapshot, catalog->tables.items[i].key);
        if (node)
            node->catalog = catalog->tables.items[i].span;
    }
}
