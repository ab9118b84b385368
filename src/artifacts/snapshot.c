/* Questions to a snapshot. */
#include "artifacts/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "artifacts/entries.h"
#include "artifacts/run.h"
#include "base/nearest.h"
#include "base/text.h"

bool node_is(const DbtNode *node, const char *type)
{
    return strcmp(node->type, type) == 0;
}

bool node_is_test(const DbtNode *node)
{
    return node_is(node, "test") || node_is(node, "unit_test");
}

bool node_is_refable(const DbtNode *node)
{
    return node_is(node, "model") || node_is(node, "seed") || node_is(node, "snapshot");
}

const DbtNode *snapshot_node(const Snapshot *snapshot, const char *id)
{
    return map_get(&snapshot->by_id, id);
}

static const DbtNode *preferred(const Snapshot *snapshot, const DbtNode *found, const DbtNode *next)
{
    return found && text_is(found->package, snapshot->project_name) ? found : next;
}

const DbtNode *snapshot_ref(const Snapshot *snapshot, const char *package, const char *name,
                            const char *version)
{
    const DbtNode *found = NULL;
    for (const DbtNode *node = map_get(&snapshot->by_name, name); node; node = node->namesake) {
        const char *wanted = version ? version : node->latest_version;
        if (node_is_refable(node) && (!package || text_is(node->package, package)) &&
            (!wanted || text_is(node->version, wanted)))
            found = preferred(snapshot, found, node);
    }
    return found;
}

const DbtNode *snapshot_source(const Snapshot *snapshot, const char *source, const char *table)
{
    const DbtNode *found = NULL;
    for (const DbtNode *node = map_get(&snapshot->by_name, table); node; node = node->namesake)
        if (node_is(node, "source") && text_is(node->source_name, source))
            found = preferred(snapshot, found, node);
    return found;
}

static const DbtNode *find_dotted(Arena *arena, const Snapshot *snapshot, const char *name)
{
    const char *dot = strchr(name, '.');
    if (!dot)
        return NULL;
    const char *head = arena_strndup(arena, name, (size_t)(dot - name)), *tail = dot + 1;
    const DbtNode *node = snapshot_ref(snapshot, head, tail, NULL);
    if (!node && *tail == 'v')
        node = snapshot_ref(snapshot, NULL, head, tail + 1);
    return node ? node : snapshot_source(snapshot, head, tail);
}

static Error *unknown_name(Arena *arena, const Snapshot *snapshot, const char *name)
{
    const char *ending = arena_printf(arena, ".%s", name);
    for (size_t i = 0; i < snapshot->disabled.count; i++) {
        const char *id = snapshot->disabled.items[i];
        if (text_is(id, name) || text_ends(id, ending))
            return fail(arena, ERR_NOT_FOUND, "%s is disabled", id);
    }
    Strings known = {0};
    for (size_t i = 0; i < snapshot->nodes.count; i++) {
        const DbtNode *node = snapshot->nodes.items[i];
        if (node_is_refable(node))
            PUSH(arena, &known, strchr(name, '.') ? node->id : node->name);
        else if (node_is(node, "source") && node->source_name)
            PUSH(arena, &known, arena_printf(arena, "%s.%s", node->source_name, node->name));
    }
    return hint(fail(arena, ERR_NOT_FOUND, "the manifest has nothing named %s", name),
                nearest_hint(arena, name, &known));
}

Error *snapshot_find(Arena *arena, const Snapshot *snapshot, const char *name, const DbtNode **out)
{
    if ((*out = snapshot_node(snapshot, name)) ||
        (*out = snapshot_ref(snapshot, NULL, name, NULL)) ||
        (*out = find_dotted(arena, snapshot, name)))
        return NULL;
    return unknown_name(arena, snapshot, name);
}

static void parsed_free(yyjson_doc **parsed)
{
    yyjson_doc_free(*parsed);
}

/* The loader has checked the text and its nesting, so this is the bare parse. */
static yyjson_doc *span_parse(JsonSpan span)
{
    yyjson_doc *parsed = span.text ? yyjson_read(span.text, span.length, ARTIFACT_SYNTAX) : NULL;
    if (span.text && !parsed)
        bug("a checked entry does not parse");
    return parsed;
}

Json *span_json(JsonDoc *doc, JsonSpan span)
{
    AUTO(parsed_free) yyjson_doc *parsed = span_parse(span);
    return yyjson_val_mut_copy(doc, yyjson_doc_get_root(parsed));
}

static const char *span_text(Arena *arena, JsonSpan span, const char *key)
{
    AUTO(parsed_free) yyjson_doc *parsed = span_parse(span);
    return member_text(arena, yyjson_doc_get_root(parsed), key);
}

NodeCode node_code(Arena *arena, const DbtNode *node)
{
    AUTO(parsed_free) yyjson_doc *parsed = span_parse(node->json);
    yyjson_val *entry = yyjson_doc_get_root(parsed);
    NodeCode code = {member_text(arena, entry, node_is(node, "macro") ? "macro_sql" : "raw_code"),
                     member_text(arena, entry, "compiled_code")};
    if (text_is(code.raw, "--placeholder--")) /* of early dbt 2 previews */
        code.raw = NULL;
    if (!code.compiled && node->result)
        code.compiled = span_text(arena, node->result->json, "compiled_code");
    return code;
}

const char *node_raw_code(Arena *arena, const DbtNode *node)
{
    return node_code(arena, node).raw;
}

const char *node_compiled_code(Arena *arena, const DbtNode *node)
{
    return node_code(arena, node).compiled;
}

typedef struct {
    DbtColumn column;
    double index;
    size_t position;
} PlacedColumn;

static int by_index(const void *left, const void *right)
{
    const PlacedColumn *a = left, *b = right;
    return a->index != b->index ? (a->index < b->index ? -1 : 1)
                                : (a->position < b->position ? -1 : 1);
}

/* Only a catalog's columns have an index; the others keep the file's order. */
static DbtColumns columns_in(Arena *arena, JsonSpan span, const char *type_key,
                             const char *description_key)
{
    AUTO(arena_release) Arena scratch = {0};
    AUTO(parsed_free) yyjson_doc *parsed = span_parse(span);
    VEC(PlacedColumn) placed = {0};
    yyjson_obj_iter each =
        yyjson_obj_iter_with(yyjson_obj_get(yyjson_doc_get_root(parsed), "columns"));
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&each));) {
        yyjson_val *entry = yyjson_obj_iter_get_val(key);
        const char *name = member_text(arena, entry, "name");
        DbtColumn column = {name ? name : arena_strdup(arena, yyjson_get_str(key)),
                            member_text(arena, entry, type_key),
                            member_text(arena, entry, description_key)};
        PUSH(&scratch, &placed,
             (PlacedColumn){column, or_zero(member_number(entry, "index")), placed.count});
    }
    if (placed.count)
        qsort(placed.items, placed.count, sizeof *placed.items, by_index);
    DbtColumns columns = {0};
    for (size_t i = 0; i < placed.count; i++)
        PUSH(arena, &columns, placed.items[i].column);
    return columns;
}

DbtColumns node_declared_columns(Arena *arena, const DbtNode *node)
{
    return columns_in(arena, node->json, "data_type", "description");
}

DbtColumns node_catalog_columns(Arena *arena, const DbtNode *node)
{
    return columns_in(arena, node->catalog, "type", "comment");
}
