/* Two tables joined on their keys, and compared by rows or by cells. */
#include <math.h>

#include "base/text.h"
#include "quality/engine/sides.h"
#include "quality/provenance.h"

typedef enum { MISMATCHED, ONLY_IN_SOURCE, ONLY_IN_TARGET, MATCHED, OUTCOMES } Outcome;
static const char *const OUTCOME_NAMES[] = {"mismatched", "additional_in_source",
                                            "additional_in_target", "matched"};

typedef struct {
    int64_t cells[OUTCOMES], differing;
} ColumnTally;

typedef struct {
    Trial *trial;
    Side sides[2];
    ColumnPairs keys, columns;
    ColumnTally *tallies; /* one for each of `columns` */
    bool by_cell;
    double absolute, relative;
    int64_t rows[OUTCOMES];
} Comparison;

static Error *pair_columns(Comparison *comparison, const char *const names[2], ColumnPairs *pairs)
{
    Arena *arena = comparison->trial->arena;
    ColumnPair pair = {0};
    for (size_t i = SOURCE; i <= TARGET; i++) {
        const Side *side = &comparison->sides[i];
        const TableColumn *column = NULL;
        Error *error = column_find(arena, &side->columns, names[i], &column);
        if (error)
            return hint(fail(arena, error->code, "In the %s: %s", side->label, error->message),
                        error->hint);
        pair.name = column->name;
        pair.at[i] = (size_t)(column - side->columns.items);
    }
    pair.likeness = sides_likeness(comparison->sides, pair.at);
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
    const TableColumns *own = &comparison->sides[side].columns;
    Strings names = {0};
    for (size_t i = 0; i < own->count; i++)
        if (!is_key(comparison, side, i) &&
            shared == !column_find(arena, &comparison->sides[1 - side].columns, own->items[i].name,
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

static Outcome compare_cells(const Comparison *comparison, Arena *scratch, const ColumnPair *pair,
                             Json **const rows[2])
{
    if (!rows[SOURCE] || !rows[TARGET])
        return rows[SOURCE] ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    Json *left = rows[SOURCE][pair->at[SOURCE]], *right = rows[TARGET][pair->at[TARGET]];
    if (yyjson_mut_equals(left, right))
        return MATCHED;
    const char *left_key = cell_key(scratch, left, pair->likeness);
    const char *right_key = cell_key(scratch, right, pair->likeness);
    if (!left_key || !right_key)
        return left_key ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    double a = cell_number(left), b = cell_number(right);
    double allowed = fmax(comparison->absolute, comparison->relative * fmax(fabs(a), fabs(b)));
    bool close =
        pair->likeness == AS_NUMBERS && allowed > 0 && isfinite(a - b) && fabs(a - b) <= allowed;
    return close || text_is(left_key, right_key) ? MATCHED : MISMATCHED;
}

static Json *row_json(const Comparison *comparison, JsonDoc *doc, Json **const rows[2])
{
    Json *object = json_object(doc);
    size_t present = rows[TARGET] ? TARGET : SOURCE;
    for (size_t i = 0; i < comparison->keys.count; i++) {
        const ColumnPair *key = &comparison->keys.items[i];
        json_put(doc, object, key->name, json_copy(doc, rows[present][key->at[present]]));
    }
    for (size_t i = 0; i < comparison->columns.count * 2; i++) {
        const ColumnPair *pair = &comparison->columns.items[i / 2];
        size_t side = i % 2;
        json_put(doc, object,
                 arena_printf(json_arena(doc), "%s_%s", pair->name, side == SOURCE ? "src" : "tgt"),
                 rows[side] ? json_copy(doc, rows[side][pair->at[side]]) : NULL);
    }
    return object;
}

static void keep_example(const Comparison *comparison, Outcome outcome, Json **const rows[2])
{
    Json *examples = json_get(comparison->trial->sample, OUTCOME_NAMES[outcome]);
    if (json_count(examples) < SAMPLE_LIMIT)
        json_add(examples, row_json(comparison, comparison->trial->doc, rows));
}

static void compare_rows(void *context, Arena *scratch, Json **const rows[2])
{
    Comparison *comparison = context;
    bool paired = rows[SOURCE] && rows[TARGET], seen[OUTCOMES] = {0};
    Outcome outcome = paired ? MATCHED : rows[SOURCE] ? ONLY_IN_SOURCE : ONLY_IN_TARGET;
    for (size_t i = 0; i < comparison->columns.count; i++) {
        Outcome cell = compare_cells(comparison, scratch, &comparison->columns.items[i], rows);
        comparison->tallies[i].cells[cell]++;
        seen[cell] = true;
        if (paired && cell != MATCHED) {
            comparison->tallies[i].differing++;
            outcome = MISMATCHED;
        }
    }
    comparison->rows[outcome]++;
    for (Outcome bad = MISMATCHED; bad < MATCHED; bad++)
        if (comparison->by_cell ? seen[bad] : bad == outcome)
            keep_example(comparison, bad, rows);
    if (outcome != MATCHED && comparison->trial->failures.rows)
        spool_add(comparison->trial->failures.rows,
                  json_text(scratch, row_json(comparison, json_doc(scratch), rows)));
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
        const ColumnTally *tally = &comparison->tallies[i];
        json_add(names, json_string(doc, pair->name));
        for (Outcome outcome = 0; outcome < OUTCOMES; outcome++)
            cells[outcome] += tally->cells[outcome];
        if (comparison->by_cell)
            put_counts(doc, json_put_object(doc, by_column, pair->name), tally->cells, "");
        else
            json_put_int(doc, by_column, pair->name, tally->differing);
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
        const Side *side = &comparison->sides[i];
        Strings alone = columns_of_side(comparison, i, false);
        json_put_int(doc, observed, arena_printf(trial->arena, "%s_rows", side->label),
                     side->count);
        json_put(doc, observed, arena_printf(trial->arena, "columns_only_in_%s", side->label),
                 json_string_array(doc, &alone));
    }
}

/* A sample's column holds cells of both sides. */
static void put_provenance(const Comparison *comparison, const ColumnPairs *pairs, Json *provenance)
{
    JsonDoc *doc = comparison->trial->doc;
    for (size_t i = 0; i < pairs->count; i++) {
        Json *both = json_array(doc);
        bool traced = true;
        for (size_t at = SOURCE; at <= TARGET; at++) {
            const Side *side = &comparison->sides[at];
            const Json *origins =
                json_get(side->provenance, side->columns.items[pairs->items[i].at[at]].name);
            traced &= origins != NULL;
            EACH_ITEM (origin, origins)
                json_add(both, json_copy(doc, origin));
        }
        if (traced)
            json_put(doc, provenance, pairs->items[i].name, both);
    }
}

static Error *compare(Trial *trial, bool by_cell)
{
    AUTO(arena_release) Arena copies = {0};
    const Json *tolerance = json_get(trial->config, "tolerance");
    Comparison comparison = {trial, .by_cell = by_cell,
                             .absolute = json_real(tolerance, "absolute", 0),
                             .relative = json_real(tolerance, "relative", 0)};
    TRY(sides_read(trial, &copies, comparison.sides));
    TRY(choose_columns(&comparison));
    comparison.tallies = NEW_ARRAY(trial->arena, ColumnTally, comparison.columns.count);
    if (trial->exports)
        TRY(spool_open(trial->arena, trial->arena, &trial->failures.rows));
    trial->sample = json_object(trial->doc);
    for (Outcome bad = MISMATCHED; bad < MATCHED; bad++)
        json_put_array(trial->doc, trial->sample, OUTCOME_NAMES[bad]);
    Json *provenance = json_put_object(trial->doc, trial->sample, PROVENANCE);
    put_provenance(&comparison, &comparison.keys, provenance);
    put_provenance(&comparison, &comparison.columns, provenance);
    TRY(sides_join(&(SideJoin){trial->target->call, comparison.sides, comparison.keys, compare_rows,
                               &comparison}));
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
