#include "analysis/data_diff.h"

#include "base/text.h"
#include "warehouse/phrases.h"

enum { EXAMPLES = 5 };

/* Both queries give these totals, then the changes of each column, and then an example: how often
 * the row is on each side, and for each column its value before, its value after, and if they
 * differ. */
enum { ROWS_BEFORE, ROWS_AFTER, ROWS_REMOVED, ROWS_ADDED, ROWS_CHANGED, BAD_KEYS, TOTALS };

typedef struct {
    const TableColumn *before, *after;
    bool is_key;
} Pair;

typedef struct {
    Call *call;
    Arena *arena;
    Connection *connection;
    const DataDiff *diff;
    VEC(Pair) pairs;
    const Strings *key; /* NULL: whole rows */
} Differ;

static bool has_name(const Strings *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (text_is_nocase(names->items[i], name))
            return true;
    return false;
}

static Error *pair_columns(Differ *differ)
{
    Arena *arena = differ->arena;
    const DataDiff *diff = differ->diff;
    const Sql *sides[] = {diff->before, diff->after};
    TableColumns columns[2];
    for (size_t i = 0; i < 2; i++)
        TRY(catalog_columns(differ->connection,
                            SQL(arena, "(WITH {} SELECT * FROM {}) AS side", diff->ctes, sides[i]),
                            &columns[i]));
    for (size_t i = 0; i < columns[1].count; i++) {
        Pair pair = {.after = &columns[1].items[i]};
        for (size_t j = 0; j < columns[0].count; j++)
            if (text_is(columns[0].items[j].name, pair.after->name) ||
                (!pair.before && text_is_nocase(columns[0].items[j].name, pair.after->name)))
                pair.before = &columns[0].items[j];
        if (pair.before && !has_name(&diff->skipped, pair.after->name))
            PUSH(arena, &differ->pairs, pair);
    }
    return differ->pairs.count ? NULL
                               : fail(arena, ERR_INVALID, "the two sides share no steady column");
}

static void use_key(Differ *differ, const Strings *key)
{
    size_t found = 0;
    for (size_t i = 0; i < differ->pairs.count; i++) {
        Pair *pair = &differ->pairs.items[i];
        pair->is_key = key && has_name(key, pair->after->name);
        found += pair->is_key;
    }
    differ->key = key;
    if (key && found != key->count)
        use_key(differ, NULL);
}

static bool is_number(const TableColumn *column)
{
    return column->kind == TYPE_INTEGER || column->kind == TYPE_DECIMAL ||
           column->kind == TYPE_FLOAT;
}

/* An engine would fail on unlike types, or convert '01' to 1 and hide the change. */
static bool compared_as_text(const Pair *pair)
{
    return !text_is(pair->before->type, pair->after->type) &&
           !(is_number(pair->before) && is_number(pair->after));
}

static const Sql *slot(Arena *arena, const char *letter, size_t index)
{
    return sql_ident(arena, arena_printf(arena, "%s%zu", letter, index));
}

/* The compared columns of one side, as c0, c1… */
static const Sql *side_sql(const Differ *differ, bool after)
{
    Arena *arena = differ->arena;
    SqlList columns = {0};
    for (size_t i = 0; i < differ->pairs.count; i++) {
        const Pair *pair = &differ->pairs.items[i];
        const Sql *value = sql_ident(arena, (after ? pair->after : pair->before)->name);
        if (compared_as_text(pair))
            value = PHRASE(arena, differ->connection, "text", value);
        PUSH(arena, &columns, SQL(arena, "{} AS {}", value, slot(arena, "c", i)));
    }
    return SQL(arena, "SELECT {} FROM {}", SQL_JOIN(arena, ", ", &columns),
               after ? differ->diff->after : differ->diff->before);
}

/* The same sum of floats comes out a little differently from one scan to the next. */
static const Sql *differs_sql(Arena *arena, const Pair *pair, const Sql *column)
{
    const Sql *differs = SQL(arena, "b.{0} IS DISTINCT FROM a.{0}", column);
    if (pair->before->kind != TYPE_FLOAT || pair->after->kind != TYPE_FLOAT)
        return differs;
    return SQL(arena,
               "{0} AND NOT coalesce(abs(b.{1} - a.{1}) < 1e-12 * abs(b.{1}) AND"
               " abs(b.{1} - a.{1}) < 1e-12 * abs(a.{1}), FALSE)",
               differs, column);
}

/* One row for each key, or for each distinct row. A key that repeats joins nothing. */
static const Sql *paired_on_key(const Differ *differ)
{
    Arena *arena = differ->arena;
    SqlList keys = {0}, equal = {0}, present = {0}, cells = {0};
    for (size_t i = 0; i < differ->pairs.count; i++) {
        const Pair *pair = &differ->pairs.items[i];
        const Sql *column = slot(arena, "c", i);
        if (pair->is_key) {
            PUSH(arena, &keys, column);
            PUSH(arena, &equal, SQL(arena, "b.{0} = a.{0}", column));
            PUSH(arena, &present, SQL(arena, "{} IS NOT NULL", column));
        }
        PUSH(arena, &cells,
             SQL(arena,
                 "b.{0} AS {1}, a.{0} AS {2}, CASE WHEN b.once = a.once AND {3} THEN 1 ELSE 0 END "
                 "AS {4}",
                 column, slot(arena, "b", i), slot(arena, "a", i), differs_sql(arena, pair, column),
                 slot(arena, "d", i)));
    }
    const Sql *once = SQL(arena, "CASE WHEN {} AND count(*) OVER (PARTITION BY {}) = 1 THEN 1 END",
                          SQL_JOIN(arena, " AND ", &present), SQL_JOIN(arena, ", ", &keys));
    return SQL(arena,
               "SELECT coalesce(b.here, 0) AS in_before, coalesce(a.here, 0) AS in_after, {0},"
               " CASE WHEN coalesce(b.once, a.once) IS NULL THEN 1 ELSE 0 END AS bad_key"
               " FROM (SELECT *, 1 AS here, {1} AS once FROM ({2}) AS side) AS b"
               " FULL JOIN (SELECT *, 1 AS here, {1} AS once FROM ({3}) AS side) AS a"
               " ON {4} AND b.once = a.once",
               SQL_JOIN(arena, ", ", &cells), once, side_sql(differ, false), side_sql(differ, true),
               SQL_JOIN(arena, " AND ", &equal));
}

static const Sql *paired_as_whole_rows(const Differ *differ)
{
    Arena *arena = differ->arena;
    SqlList columns = {0}, cells = {0};
    for (size_t i = 0; i < differ->pairs.count; i++) {
        PUSH(arena, &columns, slot(arena, "c", i));
        PUSH(arena, &cells,
             SQL(arena, "{0} AS {1}, {0} AS {2}, 0 AS {3}", slot(arena, "c", i),
                 slot(arena, "b", i), slot(arena, "a", i), slot(arena, "d", i)));
    }
    return SQL(arena,
               "SELECT count(*) - count(is_after) AS in_before, count(is_after) AS in_after, {},"
               " 0 AS bad_key FROM (SELECT *, NULL AS is_after FROM ({}) AS side UNION ALL"
               " SELECT *, 1 AS is_after FROM ({}) AS side) AS both_sides GROUP BY {}",
               SQL_JOIN(arena, ", ", &cells), side_sql(differ, false), side_sql(differ, true),
               SQL_JOIN(arena, ", ", &columns));
}

static const Sql *diff_sql(const Differ *differ)
{
    Arena *arena = differ->arena;
    SqlList flags = {0}, sums = {0}, order = {0};
    for (size_t i = 0; i < differ->pairs.count; i++) {
        PUSH(arena, &flags, slot(arena, "d", i));
        PUSH(arena, &sums,
             SQL(arena, "count(nullif({}, 0)) AS {}", slot(arena, "d", i), slot(arena, "n", i)));
        if (differ->pairs.items[i].is_key || (!differ->key && i == 0))
            PUSH(arena, &order,
                 SQL(arena, "coalesce({}, {})", slot(arena, "a", i), slot(arena, "b", i)));
    }
    PUSH(arena, &order, SQL(arena, "in_after"));
    return SQL(arena,
               "WITH {0}, plumbline_paired AS ({1}) SELECT * FROM (SELECT"
               " CAST(coalesce(sum(in_before), 0) AS BIGINT) AS rows_before,"
               " CAST(coalesce(sum(in_after), 0) AS BIGINT) AS rows_after,"
               " CAST(coalesce(sum(greatest(in_before - in_after, 0)), 0) AS BIGINT) AS removed,"
               " CAST(coalesce(sum(greatest(in_after - in_before, 0)), 0) AS BIGINT) AS added,"
               " count(nullif(greatest(0, {2}), 0)) AS changed,"
               " count(nullif(bad_key, 0)) AS bad_keys, {3} FROM plumbline_paired) AS totals"
               " LEFT JOIN (SELECT * FROM plumbline_paired WHERE in_before <> in_after OR"
               " greatest(0, {2}) = 1 ORDER BY {4} LIMIT {5}) AS examples ON TRUE ORDER BY {4}",
               differ->diff->ctes,
               differ->key ? paired_on_key(differ) : paired_as_whole_rows(differ),
               SQL_JOIN(arena, ", ", &flags), SQL_JOIN(arena, ", ", &sums),
               SQL_JOIN(arena, ", ", &order), sql_int(arena, EXAMPLES));
}

static int64_t count_at(Json *row, size_t index)
{
    return yyjson_mut_get_sint(yyjson_mut_arr_get(row, index));
}

/* The values of one column in all examples are judged together. */
static void mask_examples(const Differ *differ, Json *totals, Json *examples)
{
    JsonDoc *doc = differ->call->doc;
    for (size_t i = 0; i < differ->pairs.count; i++) {
        const char *name = differ->pairs.items[i].after->name;
        VEC(Json *) cells = {0};
        Json *values = json_array(doc);
        EACH_ITEM (example, examples)
            EACH_MEMBER (side, row, example) {
                Json *cell = json_get(row, name);
                if (!cell)
                    continue;
                PUSH(differ->arena, &cells, cell);
                json_add(values, json_copy(doc, cell));
            }
        Masking masking = differ->diff->masking;
        if (differ->pairs.items[i].is_key || count_at(totals, TOTALS + i) ||
            has_name(&differ->diff->suspects, name))
            masking.tested = name;
        if (!mask_shows(differ->arena, &masking, name, values))
            for (size_t j = 0; j < cells.count; j++)
                yyjson_mut_set_str(cells.items[j], REDACTED);
    }
}

/* A changed row shows its key and what differs; another shows all of itself. */
static void add_example(const Differ *differ, Json *row, Json *examples)
{
    JsonDoc *doc = differ->call->doc;
    size_t at = TOTALS + differ->pairs.count;
    int64_t before = count_at(row, at), after = count_at(row, at + 1);
    if (!before && !after)
        return;
    Json *example = json_add_object(doc, examples);
    json_put_str(doc, example, "change",
                 before == after  ? "changed"
                 : before > after ? "removed"
                                  : "added");
    Json *sides[] = {before >= after ? json_put_object(doc, example, "before") : NULL,
                     after >= before ? json_put_object(doc, example, "after") : NULL};
    for (size_t i = 0; i < differ->pairs.count; i++) {
        const Pair *pair = &differ->pairs.items[i];
        size_t cells = at + 2 + 3 * i;
        for (size_t side = 0; side < 2; side++)
            if (sides[side] && (before != after || pair->is_key || count_at(row, cells + 2)))
                json_put(doc, sides[side], pair->after->name,
                         json_copy(doc, yyjson_mut_arr_get(row, cells + side)));
    }
}

/* Without a key, no row of one side belongs to a row of the other. */
static void put_columns(const Differ *differ, Json *totals, Json *out)
{
    JsonDoc *doc = differ->call->doc;
    bool known = differ->key || !count_at(totals, ROWS_REMOVED) || !count_at(totals, ROWS_ADDED);
    json_put(doc, out, "rows_changed",
             known ? yyjson_mut_sint(doc, count_at(totals, ROWS_CHANGED)) : NULL);
    Json *columns = json_put_array(doc, out, "columns");
    for (size_t i = 0; i < differ->pairs.count; i++) {
        const Pair *pair = &differ->pairs.items[i];
        int64_t changed = count_at(totals, TOTALS + i);
        bool retyped = !text_is(pair->before->type, pair->after->type);
        if (!changed && !retyped &&
            (known || !has_name(&differ->diff->suspects, pair->after->name)))
            continue;
        Json *column = json_add_object(doc, columns);
        json_put_str(doc, column, "column", pair->after->name);
        json_put(doc, column, "rows_changed", known ? yyjson_mut_sint(doc, changed) : NULL);
        json_put_str_if(doc, column, "type_before", retyped ? pair->before->type : NULL);
        json_put_str_if(doc, column, "type_after", retyped ? pair->after->type : NULL);
    }
}

Error *data_diff(Call *call, Connection *connection, const DataDiff *diff, Json *out)
{
    Differ differ = {.call = call, .arena = call->arena, .connection = connection, .diff = diff};
    TRY(pair_columns(&differ));
    for (size_t i = 0; !differ.key && i < diff->keys.count; i++)
        use_key(&differ, &diff->keys.items[i]);
    QueryResult result;
    TRY(query_rows(connection, diff_sql(&differ), EXAMPLES, &result));
    const char *note = NULL;
    if (differ.key && count_at(yyjson_mut_arr_get_first(result.rows), BAD_KEYS)) {
        note =
            arena_printf(call->arena, "The key %s repeats or is null, so whole rows are compared.",
                         text_join(call->arena, differ.key, ", "));
        use_key(&differ, NULL);
        TRY(query_rows(connection, diff_sql(&differ), EXAMPLES, &result));
    }
    Json *totals = yyjson_mut_arr_get_first(result.rows);
    if (!differ.key && !note && count_at(totals, ROWS_REMOVED) && count_at(totals, ROWS_ADDED))
        note = "With no tested unique key, a changed row counts as removed and added.";
    json_put(call->doc, out, "matched_on",
             differ.key ? json_string_array(call->doc, differ.key) : NULL);
    static const char *const NAMES[] = {"rows_before", "rows_after", "rows_removed", "rows_added"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        json_put_int(call->doc, out, NAMES[i], count_at(totals, i));
    put_columns(&differ, totals, out);
    Json *examples = json_put_array(call->doc, out, "examples");
    EACH_ITEM (row, result.rows)
        add_example(&differ, row, examples);
    mask_examples(&differ, totals, examples);
    json_put_str_if(call->doc, out, "note", note);
    return NULL;
}
