/* manifest.json to nodes and their graph. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "artifacts/parse.h"
#include "base/crypto.h"
#include "base/text.h"

/* An id may be mentioned before its entry, or have none. So each gets a node when first seen, which
 * stays without a type until it is defined. */
typedef struct {
    DbtNode *parent, *child;
} Link;
typedef VEC(Link) Links;

typedef struct {
    FileParse *file;
    Snapshot *snapshot;
    Arena *arena, *scratch;
    Map field_by_key;
    Links mapped, declared; /* from parent_map, and from depends_on */
    const char *project_id;
} Manifest;

typedef enum { AS_TEXT, AS_SHARED_TEXT, AS_VALUE } FieldUse;

/* The members that take more than copying. */
typedef struct {
    yyjson_val *config, *checksum, *depends_on, *tags, *test_metadata, *attached_node;
} Nested;

typedef struct {
    const char *key;
    FieldUse use;
    size_t offset; /* in DbtNode, or for AS_VALUE in Nested */
} Field;

static const Field FIELDS[] = {
    {"name", AS_TEXT, offsetof(DbtNode, name)},
    {"resource_type", AS_SHARED_TEXT, offsetof(DbtNode, type)},
    {"package_name", AS_SHARED_TEXT, offsetof(DbtNode, package)},
    {"path", AS_TEXT, offsetof(DbtNode, path)},
    {"original_file_path", AS_TEXT, offsetof(DbtNode, original_file_path)},
    {"patch_path", AS_TEXT, offsetof(DbtNode, patch_path)},
    {"description", AS_TEXT, offsetof(DbtNode, description)},
    {"database", AS_SHARED_TEXT, offsetof(DbtNode, database)},
    {"schema", AS_SHARED_TEXT, offsetof(DbtNode, schema)},
    {"alias", AS_TEXT, offsetof(DbtNode, alias)},
    {"identifier", AS_TEXT, offsetof(DbtNode, alias)},
    {"relation_name", AS_TEXT, offsetof(DbtNode, relation_name)},
    {"language", AS_SHARED_TEXT, offsetof(DbtNode, language)},
    {"source_name", AS_SHARED_TEXT, offsetof(DbtNode, source_name)},
    {"version", AS_TEXT, offsetof(DbtNode, version)},
    {"latest_version", AS_TEXT, offsetof(DbtNode, latest_version)},
    {"column_name", AS_TEXT, offsetof(DbtNode, column_name)},
    {"config", AS_VALUE, offsetof(Nested, config)},
    {"checksum", AS_VALUE, offsetof(Nested, checksum)},
    {"depends_on", AS_VALUE, offsetof(Nested, depends_on)},
    {"tags", AS_VALUE, offsetof(Nested, tags)},
    {"test_metadata", AS_VALUE, offsetof(Nested, test_metadata)},
    {"attached_node", AS_VALUE, offsetof(Nested, attached_node)},
};

static const char *const VERTEX_SECTIONS[] = {
    "nodes",      "macros",        "sources",   "exposures",       "metrics",
    "unit_tests", "saved_queries", "functions", "semantic_models",
};

static DbtNode *node_called(Manifest *manifest, const char *id, size_t length)
{
    DbtNode *node = map_getn(&manifest->snapshot->by_id, id, length);
    if (!node) {
        node = NEW(manifest->arena, DbtNode);
        node->id = arena_strndup(manifest->arena, id, length);
        *map_place(manifest->arena, &manifest->snapshot->by_id, node->id, length) = node;
    }
    return node;
}

static DbtNode *node_named_by(Manifest *manifest, yyjson_val *id)
{
    return yyjson_is_str(id) ? node_called(manifest, yyjson_get_str(id), yyjson_get_len(id)) : NULL;
}

static void link_parents(Manifest *manifest, Links *links, DbtNode *child, yyjson_val *ids)
{
    yyjson_arr_iter each = yyjson_arr_iter_with(ids);
    for (yyjson_val *id; (id = yyjson_arr_iter_next(&each));)
        if (yyjson_is_str(id))
            PUSH(manifest->scratch, links, (Link){node_named_by(manifest, id), child});
}

static Nested read_fields(Manifest *manifest, DbtNode *node, yyjson_val *entry)
{
    Nested nested = {0};
    yyjson_obj_iter each = yyjson_obj_iter_with(entry);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&each));) {
        const Field *field =
            map_getn(&manifest->field_by_key, yyjson_get_str(key), yyjson_get_len(key));
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (!field)
            continue;
        if (field->use == AS_VALUE)
            *(yyjson_val **)((char *)&nested + field->offset) = value;
        else
            *(const char **)((char *)node + field->offset) =
                field->use == AS_TEXT ? value_text(manifest->arena, value)
                                      : pool_value(&manifest->file->pool, value);
    }
    return nested;
}

static Strings read_tags(Manifest *manifest, yyjson_val *list)
{
    Strings tags = {0};
    yyjson_arr_iter each = yyjson_arr_iter_with(list);
    for (yyjson_val *value; (value = yyjson_arr_iter_next(&each));) {
        const char *tag = pool_value(&manifest->file->pool, value);
        if (tag)
            PUSH(manifest->arena, &tags, tag);
    }
    return tags;
}

static const DbtNode *read_tested(Manifest *manifest, const Nested *nested)
{
    if (yyjson_get_len(nested->attached_node))
        return node_named_by(manifest, nested->attached_node);
    yyjson_arr_iter each = yyjson_arr_iter_with(yyjson_obj_get(nested->depends_on, "nodes"));
    for (yyjson_val *id; (id = yyjson_arr_iter_next(&each));)
        if (yyjson_is_str(id) && !text_starts(yyjson_get_str(id), "test.") &&
            !text_starts(yyjson_get_str(id), "unit_test."))
            return node_named_by(manifest, id);
    return NULL;
}

static void define_node(Manifest *manifest, const Entry *entry)
{
    TextPool *pool = &manifest->file->pool;
    DbtNode *node = node_called(manifest, entry->key, strlen(entry->key));
    if (!node->type)
        PUSH(manifest->arena, &manifest->snapshot->nodes, node);
    *node = (DbtNode){.id = node->id, .json = entry->span};
    Nested nested = read_fields(manifest, node, entry->value);
    node->name = node->name ? node->name : node->id;
    node->type = node->type ? node->type : type_of_id(pool, node->id);
    node->materialized = pool_value(pool, yyjson_obj_get(nested.config, "materialized"));
    node->checksum = member_text(manifest->arena, nested.checksum, "checksum");
    node->test_name = pool_value(pool, yyjson_obj_get(nested.test_metadata, "name"));
    node->tags = read_tags(manifest, nested.tags);
    if (node_is_test(node))
        node->tested = read_tested(manifest, &nested);
    if (node_is(node, "macro"))
        return;
    link_parents(manifest, &manifest->declared, node, yyjson_obj_get(nested.depends_on, "nodes"));
    link_parents(manifest, &manifest->declared, node, yyjson_obj_get(nested.depends_on, "macros"));
}

static void read_metadata(Manifest *manifest, const Entry *entry)
{
    if (text_is(entry->key, "project_name"))
        manifest->snapshot->project_name = value_text(manifest->arena, entry->value);
    else if (text_is(entry->key, "project_id"))
        manifest->project_id = value_text(manifest->scratch, entry->value);
    else if (text_is(entry->key, "adapter_type"))
        manifest->snapshot->adapter_type = value_text(manifest->arena, entry->value);
}

static void visit(void *context, const Entry *entry)
{
    Manifest *manifest = context;
    if (!entry->key || !*entry->key)
        return;
    if (yyjson_is_obj(entry->value)) {
        for (size_t i = 0; i < COUNT_OF(VERTEX_SECTIONS); i++)
            if (text_is(entry->section, VERTEX_SECTIONS[i])) {
                define_node(manifest, entry);
                return;
            }
    } else if (text_is(entry->section, "parent_map")) {
        link_parents(manifest, &manifest->mapped,
                     node_called(manifest, entry->key, strlen(entry->key)), entry->value);
    } else if (text_is(entry->section, "disabled")) {
        PUSH(manifest->arena, &manifest->snapshot->disabled,
             arena_strdup(manifest->arena, entry->key));
    } else if (text_is(entry->section, "metadata")) {
        read_metadata(manifest, entry);
    }
}

static int by_id(const void *left, const void *right)
{
    return strcmp((*(DbtNode *const *)left)->id, (*(DbtNode *const *)right)->id);
}

static void number_nodes(Manifest *manifest)
{
    Snapshot *snapshot = manifest->snapshot;
    if (snapshot->nodes.count)
        qsort((void *)snapshot->nodes.items, snapshot->nodes.count, sizeof(DbtNode *), by_id);
    for (Vertex vertex = 0; vertex < snapshot->nodes.count; vertex++) {
        DbtNode *node = snapshot->nodes.items[vertex];
        node->vertex = vertex;
        if (node->tested && !node->tested->type)
            node->tested = NULL;
        if (!node_is_refable(node) && !node_is(node, "source"))
            continue;
        void **place =
            map_place(manifest->arena, &snapshot->by_name, node->name, strlen(node->name));
        node->namesake = *place;
        *place = node;
    }
}

static void add_edges(GraphEdges *edges, const Links *links)
{
    for (const Link *link = links->items; link && link < links->items + links->count; link++)
        if (link->parent->type && link->child->type)
            edges->items[edges->count++] = (GraphEdge){link->parent->vertex, link->child->vertex};
}

/* Before v10 the root project is known only by the MD5 of its name. */
static const char *project_by_id(Manifest *manifest)
{
    Map tried = {0};
    for (size_t i = 0; manifest->project_id && i < manifest->snapshot->nodes.count; i++) {
        const char *package = manifest->snapshot->nodes.items[i]->package;
        unsigned char digest[EVP_MAX_MD_SIZE];
        unsigned length = 0;
        if (package && map_add(manifest->scratch, &tried, package) &&
            EVP_Digest(package, strlen(package), digest, &length, EVP_md5(), NULL) &&
            text_is(hex_encode(manifest->scratch, digest, length), manifest->project_id))
            return package;
    }
    return NULL;
}

Error *parse_manifest(FileParse *file)
{
    AUTO(arena_release) Arena scratch = {0};
    Snapshot *snapshot = file->snapshot;
    Manifest manifest = {file, snapshot, file->arena, &scratch};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        map_put(&scratch, &manifest.field_by_key, FIELDS[i].key, &FIELDS[i]);
    TRY(parse_artifact(file, visit, &manifest));

    number_nodes(&manifest);
    GraphEdges edges = {
        NEW_ARRAY(&scratch, GraphEdge, manifest.mapped.count + manifest.declared.count)};
    add_edges(&edges, &manifest.mapped);
    add_edges(&edges, &manifest.declared);
    snapshot->graph = graph_build(file->arena, snapshot->nodes.count, &edges);
    if (!snapshot->project_name)
        snapshot->project_name = project_by_id(&manifest);
    return NULL;
}
