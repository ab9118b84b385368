#include "artifacts/stretch.h"

#include <string.h>

#include "base/text.h"

typedef enum { AS_TEXT, AS_SHARED_TEXT, AS_VALUE } FieldUse;

/* The members that take more than copying. */
typedef struct {
    yyjson_val *config, *checksum, *depends_on, *tags, *test_metadata, *attached_node;
} Nested;

typedef struct Field {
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

/* Asked of every key of every entry, so the hash is the cheapest that tells most apart. */
static const Field **field_slot(Gathered *gathered, const char *key, size_t length)
{
    size_t hash = length * 31 + (size_t)key[0] * 7 + (size_t)key[length / 2];
    for (;; hash++) {
        const Field **slot = &gathered->field_slots[hash % FIELD_SLOTS];
        if (!*slot || strcmp((*slot)->key, key) == 0)
            return slot;
    }
}

void gathered_release(void *gathered)
{
    arena_release(&((Gathered *)gathered)->arena);
    arena_release(&((Gathered *)gathered)->scratch);
}

Gathered *gathered_new(Arena *arena)
{
    Gathered *gathered = NEW(arena, Gathered);
    gathered->pool.arena = &gathered->arena;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        *field_slot(gathered, FIELDS[i].key, strlen(FIELDS[i].key)) = &FIELDS[i];
    arena_defer(arena, gathered_release, gathered);
    return gathered;
}

static Nested read_fields(Gathered *gathered, DbtNode *node, yyjson_val *entry)
{
    Nested nested = {0};
    yyjson_obj_iter each = yyjson_obj_iter_with(entry);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&each));) {
        const Field *field = *field_slot(gathered, yyjson_get_str(key), yyjson_get_len(key));
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        if (!field)
            continue;
        if (field->use == AS_VALUE)
            *(yyjson_val **)((char *)&nested + field->offset) = value;
        else
            *(const char **)((char *)node + field->offset) =
                field->use == AS_TEXT ? value_text(&gathered->arena, value)
                                      : pool_value(&gathered->pool, value);
    }
    return nested;
}

static Strings read_tags(Gathered *gathered, yyjson_val *list)
{
    Strings tags = {0};
    yyjson_arr_iter each = yyjson_arr_iter_with(list);
    for (yyjson_val *value; (value = yyjson_arr_iter_next(&each));) {
        const char *tag = pool_value(&gathered->pool, value);
        if (tag)
            PUSH(&gathered->arena, &tags, tag);
    }
    return tags;
}

static yyjson_val *tested_id(const Nested *nested)
{
    if (yyjson_is_str(nested->attached_node) && yyjson_get_len(nested->attached_node))
        return nested->attached_node;
    yyjson_arr_iter each = yyjson_arr_iter_with(yyjson_obj_get(nested->depends_on, "nodes"));
    for (yyjson_val *id; (id = yyjson_arr_iter_next(&each));)
        if (yyjson_is_str(id) && !text_starts(yyjson_get_str(id), "test.") &&
            !text_starts(yyjson_get_str(id), "unit_test."))
            return id;
    return NULL;
}

static void add_pair(Gathered *gathered, IdPairs *pairs, const Entry *entry, yyjson_val *parent,
                     JsonSpan child)
{
    if (yyjson_is_str(parent))
        PUSH(&gathered->scratch, pairs,
             (IdPair){entry_string(&gathered->scratch, entry, parent), child});
}

static void add_parents(Gathered *gathered, EdgeOrigin origin, const Entry *entry, yyjson_val *ids,
                        JsonSpan child)
{
    yyjson_arr_iter each = yyjson_arr_iter_with(ids);
    for (yyjson_val *id; (id = yyjson_arr_iter_next(&each));)
        add_pair(gathered, &gathered->links[origin], entry, id, child);
}

static JsonSpan key_of(Arena *arena, const Entry *entry)
{
    size_t length = strlen(entry->key);
    return (JsonSpan){arena_strndup(arena, entry->key, length), length};
}

static void add_node(Gathered *gathered, const Entry *entry)
{
    TextPool *pool = &gathered->pool;
    DbtNode *node = NEW(&gathered->arena, DbtNode);
    PUSH(&gathered->scratch, &gathered->nodes, node);
    JsonSpan id = key_of(&gathered->arena, entry);
    node->id = id.text;
    node->json = entry->span;
    Nested nested = read_fields(gathered, node, entry->value);
    node->name = node->name ? node->name : node->id;
    node->type = node->type ? node->type : type_of_id(pool, node->id);
    node->materialized = pool_value(pool, yyjson_obj_get(nested.config, "materialized"));
    node->checksum = member_text(&gathered->arena, nested.checksum, "checksum");
    node->test_name = pool_value(pool, yyjson_obj_get(nested.test_metadata, "name"));
    node->tags = read_tags(gathered, nested.tags);
    if (node_is_test(node))
        add_pair(gathered, &gathered->tested, entry, tested_id(&nested), id);
    if (node_is(node, "macro"))
        return;
    add_parents(gathered, FROM_DEPENDS_ON, entry, yyjson_obj_get(nested.depends_on, "nodes"), id);
    add_parents(gathered, FROM_DEPENDS_ON, entry, yyjson_obj_get(nested.depends_on, "macros"), id);
}

static bool holds_vertices(const char *section)
{
    for (size_t i = 0; i < COUNT_OF(VERTEX_SECTIONS); i++)
        if (strcmp(section, VERTEX_SECTIONS[i]) == 0)
            return true;
    return false;
}

void gather_entry(void *context, const Entry *entry)
{
    Gathered *gathered = context;
    if (!entry->key || !*entry->key)
        return;
    if (yyjson_is_obj(entry->value) && holds_vertices(entry->section))
        add_node(gathered, entry);
    else if (text_is(entry->section, "parent_map"))
        add_parents(gathered, FROM_PARENT_MAP, entry, entry->value,
                    key_of(&gathered->scratch, entry));
    else if (text_is(entry->section, "disabled"))
        PUSH(&gathered->scratch, &gathered->disabled, key_of(&gathered->arena, entry).text);
    else
        metadata_take(&gathered->arena, &gathered->metadata, entry);
}
