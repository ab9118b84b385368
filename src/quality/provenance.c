#include "quality/provenance.h"

#include "base/map.h"
#include "base/text.h"
#include "sql/resolve.h"

typedef struct {
    Arena *arena;
    const TracedQuery *query;
    Map tables; /* by the name that the query uses */
} Tracer;

typedef struct {
    SqlTable table;
    const char *label; /* NULL for the table under test */
    const Json *tags;
} KnownTable;

static const TableColumns *look_up(const Tracer *tracer, const Strings *name, KnownTable *known)
{
    const char *const *last = &name->items[name->count - 1];
    if (name->count == 1 && text_is_nocase(*last, tracer->query->batch_name))
        return tracer->query->batch;
    Relation wanted = {name->count > 2 ? last[-2] : NULL, name->count > 1 ? last[-1] : NULL, *last};
    Table *table = NEW(tracer->arena, Table);
    if (catalog_table(tracer->query->connection, wanted, table))
        return NULL;
    known->label = relation_label(tracer->arena, table->relation);
    known->tags = catalog_tags(tracer->query->connection, table->relation);
    return &table->columns;
}

static const SqlTable *find_table(void *context, const Strings *name)
{
    Tracer *tracer = context;
    const char *key = text_join(tracer->arena, name, ".");
    KnownTable *known = map_get(&tracer->tables, key);
    if (known)
        return &known->table;
    known = NEW(tracer->arena, KnownTable);
    map_put(tracer->arena, &tracer->tables, key, known);
    const TableColumns *columns = look_up(tracer, name, known);
    known->table = (SqlTable){known, key, .open = columns ? NULL : "it is not in the catalog"};
    for (size_t i = 0; columns && i < columns->count; i++)
        PUSH(tracer->arena, &known->table.columns, columns->items[i].name);
    return &known->table;
}

static void add_origin(JsonDoc *doc, Json *origins, const KnownTable *table, const char *column)
{
    Json *origin = json_add_object(doc, origins);
    json_put_str(doc, origin, "table", table->label);
    json_put_str(doc, origin, "column", column);
    Json *tags = json_object(doc);
    EACH_MEMBER (name, tag, table->tags)
        if (text_is_nocase(name, column) || text_is(name, EVERY_COLUMN))
            json_put(doc, tags, column, json_copy(doc, tag));
    if (yyjson_mut_obj_size(tags))
        json_put(doc, origin, "tags", tags);
}

/* False if the column may have others. */
static bool add_origins(JsonDoc *doc, Json *origins, const SqlColumn *column)
{
    for (size_t i = 0; i < column->inputs.count; i++) {
        const SqlInput *input = &column->inputs.items[i];
        const KnownTable *known = input->table;
        if (input->kind == FLOW_CONDITION)
            continue;
        if (known->table.open)
            return false;
        add_origin(doc, origins, known, input->column);
    }
    return !column->unresolved;
}

Json *provenance_of_query(JsonDoc *doc, const TracedQuery *query)
{
    Tracer tracer = {json_arena(doc), query};
    Json *provenance = json_object(doc);
    SqlResolved resolved;
    uint32_t failed_at = 0;
    /* The resolver would stop at an ephemeral model, which no catalog has. */
    const char *sql = text_replace(tracer.arena, query->sql, EPHEMERAL_PREFIX, "plumbline_cte_");
    if (sql_resolve(tracer.arena, query->adapter, sql, find_table, &tracer, &resolved, &failed_at))
        return provenance;
    bool all_known = !resolved.open && resolved.columns.count == query->result->count;
    Map by_name = {0};
    for (size_t i = 0; i < resolved.columns.count; i++)
        map_put(tracer.arena, &by_name, text_lower(tracer.arena, resolved.columns.items[i].name),
                &resolved.columns.items[i]);
    /* Engines differ in the names that they make up and in the order of a join's columns, so both
     * the column in that place and the one of that name count. */
    for (size_t i = 0; i < query->result->count; i++) {
        const char *name = query->result->items[i].name;
        const SqlColumn *placed = all_known ? &resolved.columns.items[i] : NULL;
        const SqlColumn *named = map_get(&by_name, text_lower(tracer.arena, name));
        Json *origins = json_array(doc);
        bool traced = placed && add_origins(doc, origins, placed) &&
                      (!named || named == placed || add_origins(doc, origins, named));
        if (placed || named)
            json_put(doc, provenance, name, traced ? origins : NULL);
    }
    return provenance;
}

Json *provenance_of_table(JsonDoc *doc, const char *table, const Json *tags,
                          const TableColumns *columns)
{
    Json *provenance = json_object(doc);
    for (size_t i = 0; i < columns->count; i++)
        add_origin(doc, json_put_array(doc, provenance, columns->items[i].name),
                   &(KnownTable){.label = table, .tags = tags}, columns->items[i].name);
    return provenance;
}
