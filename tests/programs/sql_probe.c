/* Answers one JSON request a line, so that tests can put thousands of texts to src/sql at once:
 * {adapter, sql} is guarded, and with `cte` it is previewed; with `tables`, an object from
 * name to columns, it is resolved. Any other table has unknown columns. */
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "sql/guard.h"
#include "sql/resolve.h"

typedef struct {
    Arena *arena;
    const Json *tables;
} Catalog;

static const SqlTable *find_table(void *context, const Strings *name)
{
    const Catalog *catalog = context;
    const char *last = text_lower(catalog->arena, name->items[name->count - 1]);
    const Json *columns = json_get(catalog->tables, last);
    SqlTable *table = NEW(catalog->arena, SqlTable);
    *table = (SqlTable){last, last, json_strings(catalog->arena, columns),
                        columns ? NULL : arena_printf(catalog->arena, "%s is unknown", last)};
    return table;
}

static void put_inputs(JsonDoc *doc, Json *object, const char *key, const SqlInputs *inputs)
{
    static const char *const kinds[] = {"copy", "derived", "condition"};
    Json *by_origin = json_put_object(doc, object, key);
    for (size_t i = 0; i < inputs->count; i++) {
        const SqlInput *input = &inputs->items[i];
        json_put_str(doc, by_origin,
                     arena_printf(json_arena(doc), "%s.%s", (const char *)input->table,
                                  input->column ? input->column : "*"),
                     kinds[input->kind]);
    }
}

static Error *resolve(JsonDoc *doc, const Json *request, Json *reply)
{
    Catalog catalog = {json_arena(doc), json_get(request, "tables")};
    SqlResolved resolved;
    uint32_t failed_at;
    TRY(sql_resolve(catalog.arena, json_str(request, "adapter"), json_str(request, "sql"),
                    find_table, &catalog, &resolved, &failed_at));
    Json *columns = json_put_array(doc, reply, "columns"),
         *faults = json_put_array(doc, reply, "faults");
    for (size_t i = 0; i < resolved.columns.count; i++) {
        const SqlColumn *column = &resolved.columns.items[i];
        Json *entry = json_add_object(doc, columns);
        json_put_str(doc, entry, "name", column->name);
        json_put_int(doc, entry, "definition", (int64_t)column->definition);
        json_put_str(doc, entry, "volatility", column->volatility);
        json_put_str(doc, entry, "unresolved", column->unresolved);
        put_inputs(doc, entry, "inputs", &column->inputs);
    }
    for (size_t i = 0; i < resolved.faults.count; i++)
        json_add(faults, json_string(doc, resolved.faults.items[i].message));
    put_inputs(doc, reply, "conditions", &resolved.conditions);
    put_inputs(doc, reply, "uses", &resolved.uses);
    put_inputs(doc, reply, "passed", &resolved.passed);
    json_put_int(doc, reply, "rows", (int64_t)resolved.rows);
    json_put_str(doc, reply, "open", resolved.open);
    json_put_str(doc, reply, "unresolved", resolved.unresolved);
    return NULL;
}

static Error *answer(JsonDoc *doc, const Json *request, Json *reply)
{
    static const char *const kinds[] = {"query", "explain", "describe"};
    Arena *arena = json_arena(doc);
    const char *adapter = json_str(request, "adapter"), *sql = json_str(request, "sql");
    if (json_get(request, "tables"))
        return resolve(doc, request, reply);
    if (json_str(request, "cte"))
        TRY(sql_preview_cte(arena, adapter, sql, json_str(request, "cte"), &sql));
    Statement statement;
    TRY(sql_guard(arena, adapter, sql, &statement));
    json_put_str(doc, reply, "kind", kinds[statement.kind]);
    json_put_str(doc, reply, "text", statement.text);
    json_put_bool(doc, reply, "limited", statement.limited);
    return NULL;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        AUTO(arena_release) Arena arena = {0};
        JsonDoc *doc = json_doc(&arena);
        Json *request = NULL, *reply = json_object(doc);
        Error *error = json_parse(doc, line, (size_t)length, &request);
        if (error || (error = answer(doc, request, reply))) {
            json_put_str(doc, reply, "error", error_label(error));
            json_put_str(doc, reply, "message", error->message);
            json_put_str(doc, reply, "hint", error->hint);
        }
        puts(json_text(&arena, reply));
    }
    free(line);
    return 0;
}
