/* Which models' data can be compared, and with which SQL. */
#include <string.h>

#include "analysis/data_diff.h"
#include "analysis/review.h"
#include "analysis/runnable.h"
#include "base/first.h"
#include "base/text.h"
#include "project/render.h"
#include "project/warehouse.h"

typedef struct {
    Review *review;
    Unbuilt before, after;
    Map volatile_columns; /* by "id column": the function that makes it so */
    Map volatile_rows;    /* by id */
    Json *data, *not_compared;
} Comparison;

static void leave_out(Comparison *comparison, const Change *change, const char *column,
                      const char *reason)
{
    JsonDoc *doc = comparison->review->call->doc;
    Json *entry = json_add_object(doc, comparison->not_compared);
    json_put_str(doc, entry, "model", change_node(change)->label);
    json_put_str(doc, entry, "column", column);
    json_put_str(doc, entry, "reason", reason);
}

/* A source's SQL names its table on each side, and tests and exposures have no data. */
static bool has_data_at_stake(const Change *change)
{
    ProjectKind kind = change_node(change)->project->kind;
    return (change->edited || change_affects(change)) &&
           (kind == PROJECT_MODEL || kind == PROJECT_SEED || kind == PROJECT_SNAPSHOT);
}

static const char *column_key(Arena *arena, const LineageNode *node, const char *column)
{
    return arena_printf(arena, "%s %s", node->id, text_lower(arena, FIRST_OF(column, "")));
}

static const char *volatility_of(Comparison *comparison, const char *own,
                                 const LineageInputs *inputs)
{
    Arena *arena = comparison->review->call->arena;
    for (size_t i = 0; !own && i < inputs->count; i++)
        own = map_get(&comparison->volatile_columns,
                      column_key(arena, inputs->items[i].node, inputs->items[i].column));
    return own;
}

/* The clock stands still within one query, so both sides keep the same rows. */
static bool reads_the_clock(const char *function)
{
    static const char *const SIGNS[] = {"now", "today", "date", "current_time", "localtime"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strcasestr(function, SIGNS[i]))
            return true;
    return false;
}

/* Only what the query computes can vary: a built parent has its values already. */
static void trace_volatility(Comparison *comparison, const LineageNode *node)
{
    Arena *arena = comparison->review->call->arena;
    for (size_t i = 0; i < node->columns.count; i++) {
        const LineageColumn *column = &node->columns.items[i];
        const char *function = volatility_of(comparison, column->volatility, &column->inputs);
        if (function)
            map_put(arena, &comparison->volatile_columns, column_key(arena, node, column->name),
                    function);
    }
    const char *function = volatility_of(comparison, node->volatility, &node->conditions);
    if (function && reads_the_clock(function))
        function = NULL;
    for (size_t i = 0; !function && i < node->parents.count; i++)
        function = map_get(&comparison->volatile_rows, node->parents.items[i]->id);
    if (function)
        map_put(arena, &comparison->volatile_rows, node->id, function);
}

/* The SQL of an ephemeral parent is always part of the query. */
static void trace_with_ephemeral_parents(Comparison *comparison, const LineageNode *node, Map *seen)
{
    if (!node || !map_add(comparison->review->call->arena, seen, node->id))
        return;
    for (size_t i = 0; i < node->parents.count; i++) {
        const LineageNode *parent = node->parents.items[i];
        if (parent->project && text_is(parent->project->materialized, "ephemeral"))
            trace_with_ephemeral_parents(comparison, parent, seen);
    }
    trace_volatility(comparison, node);
}

static void add_keys(Arena *arena, const ProjectNode *node, DataDiff *diff)
{
    for (size_t i = 0; i < node->tests.count; i++) {
        const ProjectTest *test = &node->tests.items[i];
        Strings key = {0};
        if (text_is(test->name, "unique") && test->column)
            PUSH(arena, &key, test->column);
        else if (text_ends(test->name, "unique_combination_of_columns"))
            key = json_strings(arena, json_get(test->arguments, "combination_of_columns"));
        if (key.count && !json_get(test->config, "where"))
            PUSH(arena, &diff->keys, key);
    }
}

static Error *describe_diff(Comparison *comparison, const Change *change, DataDiff *diff)
{
    Call *call = comparison->review->call;
    Arena *arena = call->arena;
    Strings ctes = {0};
    const char *before = NULL, *after = NULL;
    TRY(unbuilt_ctes(call, &comparison->after, change->after->project, &ctes, &after));
    if (!change->before)
        return fail(arena, ERR_INVALID, "it is new");
    TRY(unbuilt_ctes(call, &comparison->before, change->before->project, &ctes, &before));
    const char *function = map_get(&comparison->volatile_rows, change->after->id);
    if (function)
        return fail(arena, ERR_INVALID, "its rows depend on %s, which varies", function);
    *diff = (DataDiff){.ctes = sql_trusted(arena, text_join(arena, &ctes, ",\n")),
                       .before = sql_trusted(arena, before),
                       .after = sql_trusted(arena, after),
                       .suspects = change->columns};
    for (size_t i = 0; i < change->after->columns.count; i++) {
        const char *name = change->after->columns.items[i].name;
        function = map_get(&comparison->volatile_columns, column_key(arena, change->after, name));
        if (!function || !name)
            continue;
        PUSH(arena, &diff->skipped, name);
        leave_out(comparison, change, name,
                  arena_printf(arena, "it depends on %s, which varies", function));
    }
    add_keys(arena, change->after->project, diff);
    add_keys(arena, change->before->project, diff);
    return masking_of_table(call, change->after->id, &diff->masking);
}

static Error *compare_model(Comparison *comparison, Connection *connection, const Change *change)
{
    Call *call = comparison->review->call;
    if (!change->after)
        return fail(call->arena, ERR_INVALID, "it is removed");
    if (change->broken)
        return fail(call->arena, ERR_INVALID, "it no longer runs");
    DataDiff diff;
    TRY(describe_diff(comparison, change, &diff));
    ProjectRelation built;
    if (!project_relation(call->arena, comparison->after.index, change->after->project, &built))
        masking_add_tags(
            call->doc, &diff.masking,
            catalog_tags(connection, (Relation){built.database, built.schema, built.identifier}));
    Json *entry = json_object(call->doc);
    json_put_str(call->doc, entry, "model", change->after->label);
    Error *error = data_diff(call, connection, &diff, entry);
    if (error) {
        const char *message = mask_message(call->arena, error->message);
        if (error->code == ERR_FAILED)
            review_add_unresolved(comparison->review, change->after->label,
                                  arena_printf(call->arena, "its comparison failed: %s", message));
        return fail(call->arena, error->code, "%s", message);
    }
    if (text_is(change->after->project->materialized, "incremental"))
        json_set(
            call->doc, entry, "note",
            json_string(
                call->doc,
                text_trim(call->arena,
                          arena_printf(call->arena,
                                       "This incremental model is compared as a full refresh. %s",
                                       FIRST_OF(json_str(entry, "note"), "")))));
    json_add(comparison->data, entry);
    return NULL;
}

static Error *compile_both_sides(Comparison *comparison)
{
    const Review *review = comparison->review;
    Arena *arena = review->call->arena;
    ProjectNodes before = {0}, after = {0};
    Map seen_before = {0}, seen_after = {0};
    for (size_t i = 0; i < review->changes.count; i++) {
        const Change *change = review->changes.items[i];
        if (!has_data_at_stake(change))
            continue;
        if (change->before)
            PUSH(arena, &before, change->before->project);
        if (change->after)
            PUSH(arena, &after, change->after->project);
        trace_with_ephemeral_parents(comparison, change->before, &seen_before);
        trace_with_ephemeral_parents(comparison, change->after, &seen_after);
    }
    TRY(unbuilt_compile(review->call, &comparison->before, &before));
    return unbuilt_compile(review->call, &comparison->after, &after);
}

Error *review_data(Review *review, Json **data, Json **not_compared)
{
    Call *call = review->call;
    Comparison comparison = {
        .review = review,
        .before = {review->base.index, review->base.index->project->dir, "plumbline_before_"},
        .after = {review->index, NULL, "plumbline_after_"},
        .data = *data = json_array(call->doc),
        .not_compared = *not_compared = json_array(call->doc)};
    TRY(compile_both_sides(&comparison));
    AUTO(connection_close) Connection *connection = NULL;
    for (size_t i = 0; i < review->changes.count; i++) {
        const Change *change = review->changes.items[i];
        if (!has_data_at_stake(change))
            continue;
        if (!connection)
            TRY(project_connect(call, NULL, &connection));
        call_progress(call, (double)i, (double)review->changes.count, change_node(change)->label);
        Error *error = compare_model(&comparison, connection, change);
        TRY(call_check_cancelled(call));
        if (error)
            leave_out(&comparison, change, NULL, error->message);
    }
    return NULL;
}
