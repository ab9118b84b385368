/* Two tables joined on their keys, and compared by rows or by cells. */
#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "quality/engine/sides.h"

enum { SOURCE, TARGET };
typedef enum { MISMATCHED, ONLY_IN_SOURCE, ONLY_IN_TARGET, MATCHED, OUTCOMES } Outcome;
static const char *const OUTCOME_NAMES[] = {"mismatched", "additional_in_source",
                                            "additional_in_target", "matched"};

typedef struct {
    const char *name; /* the target's */
    size_t at[2];
    Likeness likeness;
    int64_t cells[OUTCOMES], differing;
} ColumnPair;
typedef VEC(ColumnPair) ColumnPairs;

typedef struct {
    Trial *trial;
    Arena *scratch;
    const Side *sides[2];
    ColumnPairs keys, columns;
    bool by_cell;
    double absolute, relative;
    int64_t rows[OUTCOMES];
} Comparison;

static Error *pair_columns(Comparison *comparison, const char *const names[2], ColumnPairs *pairs)
{
    Arena *arena = comparison->trial->arena;
    ColumnPair pair = {0};
    for (size_t i = SOURCE; i <= TARGET; i++) {
        const Side *side = comparison->sides[i];
        const TableColumn *column = NULL;
        Error *error = column_find(arena, &side->columns, names[i], &column);
        if (error)
            return hint(fail(arena, error->code, "In the %s: %s", side->label, error->message),
                        error->hint);
        pair.name = column->name;
        pair.at[i] = (size_t)(column - side->columns.items);
    }
    pair.likeness = sides_likeness(comparison->scratch, comparison->sides, pair.at);
    PUSH(arena, pairs, pair);
    return NULL;
}

static bool is_key(const Comparison *comparison, size_t side, size_t column)
{
    for (size_t i = 0; i < comparison->keys.count; i++)
        if (comparison->keys.items[i].at[side] == column)
            return true;
    return false;
}

/* The names of one side's other columns that the other side has too, or lacks. */
static Strings columns_of_side(const Comparison *comparison, size_t side, bool shared)
{
    Arena *arena = comparison->trial->arena;
    const TableColumns *own = &comparison->sides[side]->columns;
    Strings names = {0};
    for (size_t i = 0; i < own->count; i++)
        if (!is_key(comparison, side, i) &&
            shared == !column_find(arena, &comparison->sides[1 - side]->columns, own->items[i].name,
                                   &(const TableColumn *){NULL}))
            PUSH(arena, &names, own->items[i].name);
    return names;
}

static Error *choose_columns(Comparison *comparison)
{
    const Trial *trial = comparison->trial;
    EACH_ITEM (key, json_get(trial->config, "keys")) {
        const char *name = json_as_text(key);
        const char *const names[] = {name ? name : json_str(key, "source"),
                                     name ? name : json_str(key, "target")};
        TRY(pair_columns(comparison, names, &comparison->keys));
    }
    Strings names = json_strings(trial->arena, json_get(trial->config, "columns"));
    if (!names.count)
        names = columns_of_side(comparison, TARGET, true);
    for (size_t i = 0; i < names.count; i++)
        TRY(pair_columns(comparison, (const char *[]){names.items[i], names.items[i]},
                         &comparison->columns));
    if (comparison->by_cell && !names.count)
        return fail(trial->arena, ERR_INVALID, "The two sides share no column but their keys");
    return NULL;
}

static Error *index_rows(const Comparison *comparison, size_t side, Map *index, Strings *keys)
{
    Arena *scratch = comparison->scratch;
    const Side *rows = comparison->sides[side];
    Buf key = {.arena = scratch};
    for (size_t i = 0; i < rows->rows.count; i++) {
        buf_cut(&key, 0);
        for (size_t j = 0; j < comparison->keys.count; j++) {
            const ColumnPair *pair = &comparison->keys.items[j];
            const char *part =
                cell_key(scratch, rows->rows.items[i][pair->at[side]], pair->likeness);
            if (!part)
                return fail(comparison->trial->arena, ERR_FAILED, "The %s has a row without %s",
                            rows->label, pair->name);
            buf_printf(&key, "%zu:%s", strlen(part), part);
        }
        PUSH(scratch, keys, arena_strdup(scratch, buf_text(&key)));
        void **place = map_place(scratch, index, keys->items[i], key.length);
        if (*place)
            return fail(comparison->trial->arena, ERR_FAILED, "The %s has duplicate keys",
                        rows->label);
        *place = (void *)rows->rows.items[i];
    }
    return NULL;
}

static Outcome compare_cells(const Comparison *comparison, const ColumnPair *pair,
                             Json **const rows[2])
{
    if (!rows[SOURCE] || !rows[TARGET])
        return rows[SOURCE] ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    Json *left = rows[SOURCE][pair->at[SOURCE]], *right = rows[TARGET][pair->at[TARGET]];
    if (yyjson_mut_equals(left, right))
        return MATCHED;
    const char *left_key = cell_key(comparison->scratch, left, pair->likeness);
    const char *right_key = cell_key(comparison->scratch, right, pair->likeness);
    if (!left_key || !right_key)
        return left_key ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    double a = cell_number(left), b = cell_number(right);
    double allowed = fmax(comparison->absolute, comparison->relative * fmax(fabs(a), fabs(b)));
    bool close =
        pair->likeness == AS_NUMBERS && allowed > 0 && isfinite(a - b) && fabs(a - b) <= allowed;
    return close || text_is(left_key, right_key) ? MATCHED : MISMATCHED;
}

static Json *row_json(const Comparison *comparison, Json **const rows[2])
{
    JsonDoc *doc = comparison->trial->doc;
    Json *object = json_object(doc);
    size_t present = rows[TARGET] ? TARGET : SOURCE;
    for (size_t i = 0; i < comparison->keys.count; i++) {
        const ColumnPair *key = &comparison->keys.items[i];
        json_put(doc, object, key->name, json_copy(doc, rows[present][key->at[present]]));
    }
    for (size_t i = 0; i < comparison->columns.count * 2; i++) {
        const ColumnPair *pair = &comparison->columns.items[i / 2];
        size_t side = i % 2;
        json_put(
            doc, object,
            arena_printf(comparison->scratch, "%s_%s", pair->name, side == SOURCE ? "src" : "tgt"),
            rows[side] ? json_copy(doc, rows[side][pair->at[side]]) : NULL);
    }
    return object;
}

static void keep_example(const Comparison *comparison, Outcome outcome, Json **const rows[2])
{
    Json *examples = json_get(comparison->trial->sample, OUTCOME_NAMES[outcome]);
    if (json_count(examples) < SAMPLE_LIMIT)
        json_add(examples, row_json(comparison, rows));
}

static void compare_rows(Comparison *comparison, Json **const rows[2])
{
    bool paired = rows[SOURCE] && rows[TARGET], seen[OUTCOMES] = {0};
    Outcome outcome = paired ? MATCHED : rows[SOURCE] ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    for (size_t i = 0; i < comparison->columns.count; i++) {
        ColumnPair *pair = &comparison->columns.items[i];
        Outcome cell = compare_cells(comparison, pair, rows);
        pair->cells[cell]++;
        seen[cell] = true;
        if (paired && cell != MATCHED) {
            pair->differing++;
            outcome = MISMATCHED;
        }
    }
    comparison->rows[outcome]++;
    for (Outcome bad = MISMATCHED; bad < MATCHED; bad++)
        if (comparison->by_cell ? seen[bad] : bad == outcome)
            keep_example(comparison, bad, rows);
    if (outcome != MATCHED && comparison->trial->failures.rows)
        json_add(comparison->trial->failures.rows, row_json(comparison, rows));
}

static Error *join(Comparison *comparison)
{
    Map indexes[2] = {0};
    Strings keys[2] = {0};
    for (size_t side = SOURCE; side <= TARGET; side++)
        TRY(index_rows(comparison, side, &indexes[side], &keys[side]));
    for (size_t side = SOURCE; side <= TARGET; side++)
        for (size_t i = 0; i < keys[side].count; i++) {
            Json **const rows[] = {(Json **)map_get(&indexes[SOURCE], keys[side].items[i]),
                                   (Json **)map_get(&indexes[TARGET], keys[side].items[i])};
            if (side == SOURCE || !rows[SOURCE])
                compare_rows(comparison, rows);
        }
    return NULL;
}

static void put_counts(JsonDoc *doc, Json *object, const int64_t counts[OUTCOMES],
                       const char *suffix)
{
    for (Outcome outcome = 0; outcome < OUTCOMES; outcome++)
        json_put_int(doc, object,
                     arena_printf(json_arena(doc), "%s%s", OUTCOME_NAMES[outcome], suffix),
                     counts[outcome]);
}

static void conclude(Comparison *comparison)
{
    Trial *trial = comparison->trial;
    JsonDoc *doc = trial->doc;
    Json *observed = trial->observed = json_object(doc);
    Json *names = json_array(doc), *by_column = json_object(doc);
    int64_t cells[OUTCOMES] = {0};
    for (size_t i = 0; i < comparison->columns.count; i++) {
        const ColumnPair *pair = &comparison->columns.items[i];
        json_add(names, json_string(doc, pair->name));
        for (Outcome outcome = 0; outcome < OUTCOMES; outcome++)
            cells[outcome] += pair->cells[outcome];
        if (comparison->by_cell)
            put_counts(doc, json_put_object(doc, by_column, pair->name), pair->cells, "");
        else
            json_put_int(doc, by_column, pair->name, pair->differing);
    }
    const int64_t *counts = comparison->by_cell ? cells : comparison->rows;
    double bad = (double)(counts[MISMATCHED] + counts[ONLY_IN_SOURCE] + counts[ONLY_IN_TARGET]);
    trial->success = bad == 0;
    trial->metric = bad > 0 ? rounded(100 * bad / ((double)counts[MATCHED] + bad), 4) : 0;
    json_put_real(doc, observed, "mismatch_percent", trial->metric);
    put_counts(doc, observed, counts, comparison->by_cell ? "_values" : "");
    json_put(doc, observed, comparison->by_cell ? "per_column" : "column_mismatch_counts",
             by_column);
    json_put(doc, observed, "columns_compared", names);
    for (size_t i = SOURCE; i <= TARGET; i++) {
        const Side *side = comparison->sides[i];
        Strings alone = columns_of_side(comparison, i, false);
        json_put_int(doc, observed, arena_printf(trial->arena, "%s_rows", side->label),
                     (int64_t)side->rows.count);
        json_put(doc, observed, arena_printf(trial->arena, "columns_only_in_%s", side->label),
                 json_string_array(doc, &alone));
    }
}

static Error *compare(Trial *trial, bool by_cell)
{
    AUTO(arena_release) Arena scratch = {0};
    const Json *tolerance = json_get(trial->config, "tolerance");
    Side source, target;
    TRY(sides_read(trial, &scratch, &source, &target));
    Comparison comparison = {trial,
                             &scratch,
                             {&source, &target},
                             .by_cell = by_cell,
                             .absolute = json_real(tolerance, "absolute", 0),
                             .relative = json_real(tolerance, "relative", 0)};
    TRY(choose_columns(&comparison));
    trial->sample = json_object(trial->doc);
    for (Outcome bad = MISMATCHED; bad < MATCHED; bad++)
        json_put_array(trial->doc, trial->sample, OUTCOME_NAMES[bad]);
    TRY(join(&comparison));
    conclude(&comparison);
    return NULL;
}

Error *judge_records(Trial *trial)
{
    return compare(trial, false);
}

Error *judge_cells(Trial *trial)
{
    return compare(trial, true);
}
