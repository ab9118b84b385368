#include "warehouse/catalog.h"

#include <string.h>

#include "base/buf.h"
#include "base/nearest.h"
#include "base/text.h"
#include "warehouse/driver.h"

/* Moves past one part of a dotted name. NULL if it is empty or its quote never closes. */
static const char *read_part(Arena *arena, const char **at)
{
    char quote = **at;
    if (quote != '"' && quote != '`') {
        size_t length = strcspn(*at, ".");
        *at += length;
        return length ? arena_strndup(arena, *at - length, length) : NULL;
    }
    Buf part = {.arena = arena};
    for (++*at; **at; ++*at) {
        if (**at == quote && *++*at != quote)
            return part.length ? buf_text(&part) : NULL;
        buf_putc(&part, **at);
    }
    return NULL;
}

Error *relation_parse(Arena *arena, const char *text, Relation *out)
{
    *out = (Relation){0};
    const char *at = text;
    while (!out->database) {
        *out = (Relation){out->schema, out->name, read_part(arena, &at)};
        if (out->name && !*at)
            return NULL;
        if (!out->name || *at++ != '.')
            break;
    }
    return hint(fail(arena, ERR_INVALID, "%s is not the name of a table", text),
                "Write name, schema.name or database.schema.name; put a part that holds a dot in "
                "double quotes.");
}

typedef struct {
    Table table;
    bool in_own_database;
} Listed;
typedef VEC(Listed) Listing;

static Error *list_tables(Connection *connection, const Sql *condition, Listing *out)
{
    Arena *arena = connection->call->arena;
    const Sql *tables = sql_trusted(arena, connection->dialect->tables_sql);
    QueryResult result;
    TRY(query_rows(connection,
                   SQL(arena, "SELECT * FROM ({}) AS listed WHERE {}", tables, condition), SIZE_MAX,
                   &result));
    EACH_ITEM (row, result.rows) {
        Relation relation = {yyjson_mut_get_str(yyjson_mut_arr_get(row, 0)),
                             yyjson_mut_get_str(yyjson_mut_arr_get(row, 1)),
                             yyjson_mut_get_str(yyjson_mut_arr_get(row, 2))};
        PUSH(arena, out,
             (Listed){{relation, yyjson_mut_is_true(yyjson_mut_arr_get(row, 3))},
                      yyjson_mut_is_true(yyjson_mut_arr_get(row, 4))});
    }
    return NULL;
}

static bool part_fits(const char *wanted, const char *found)
{
    return !wanted || text_is_nocase(wanted, found);
}

/* 0 if it is another table; else the higher, the likelier that it is meant. */
static int rank(const Listed *listed, Relation wanted, const char *default_schema)
{
    Relation found = listed->table.relation;
    if (!part_fits(wanted.database, found.database) || !part_fits(wanted.schema, found.schema))
        return 0;
    bool usual_schema = text_is_nocase(found.schema, default_schema);
    return 1 + 8 * listed->in_own_database + 4 * usual_schema +
           2 * text_is(wanted.schema, found.schema) + text_is(wanted.name, found.name);
}

static Error *table_not_found(Connection *connection, Relation wanted)
{
    Arena *arena = connection->call->arena;
    Listing all = {0};
    TRY(list_tables(connection, SQL(arena, "1 = 1"), &all));
    Strings names = {0};
    for (size_t i = 0; i < all.count; i++) {
        Relation found = all.items[i].table.relation;
        Relation alike = {wanted.database ? found.database : NULL,
                          wanted.schema ? found.schema : NULL, found.name};
        PUSH(arena, &names, relation_label(arena, alike));
    }
    const char *label = relation_label(arena, wanted);
    return hint(fail(arena, ERR_NOT_FOUND, "Table %s not found", label),
                names.count ? nearest_hint(arena, label, &names) : "The database has no tables.");
}

Error *catalog_table(Connection *connection, Relation wanted, Table *out)
{
    Arena *arena = connection->call->arena;
    Listing named = {0};
    TRY(list_tables(connection,
                    SQL(arena, "lower(table_name) = lower({})", sql_bound(arena, wanted.name)),
                    &named));
    const char *default_schema = json_str(connection->source.config, "schema");
    Strings best = {0};
    int best_rank = 1;
    for (size_t i = 0; i < named.count; i++) {
        int this_rank = rank(&named.items[i], wanted, default_schema ? default_schema : "main");
        if (this_rank < best_rank)
            continue;
        if (this_rank > best_rank)
            best.count = 0;
        best_rank = this_rank;
        *out = named.items[i].table;
        PUSH(arena, &best, relation_label(arena, out->relation));
    }
    if (!best.count)
        return table_not_found(connection, wanted);
    if (best.count > 1)
        return hint(
            fail(arena, ERR_INVALID, "Table %s is ambiguous", relation_label(arena, wanted)),
            arena_printf(arena, "Name one of: %s.", text_join(arena, &best, ", ")));
    return catalog_columns(connection, sql_relation(arena, out->relation), &out->columns);
}

Error *catalog_columns(Connection *connection, const Sql *from, TableColumns *out)
{
    return connection->dialect->columns(connection, from, out);
}

Error *column_find(Arena *arena, const TableColumns *columns, const char *name,
                   const TableColumn **out)
{
    Strings alike = {0};
    for (size_t i = 0; i < columns->count; i++) {
        if (!text_is_nocase(columns->items[i].name, name))
            continue;
        *out = &columns->items[i];
        if (text_is((*out)->name, name))
            return NULL;
        PUSH(arena, &alike, (*out)->name);
    }
    if (alike.count == 1)
        return NULL;
    if (alike.count)
        return hint(fail(arena, ERR_INVALID, "Column %s is ambiguous", name),
                    arena_printf(arena, "Name one of: %s.", text_join(arena, &alike, ", ")));
    Strings all = {0};
    for (size_t i = 0; i < columns->count; i++)
        PUSH(arena, &all, columns->items[i].name);
    return hint(fail(arena, ERR_NOT_FOUND, "Column %s not found", name),
                nearest_hint(arena, name, &all));
}
