#include <math.h>
#include <string.h>

#include "artifacts/run.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active.h"
#include "tools/artifacts/answers.h"
#include "tools/artifacts/display.h"

enum { LONGEST_MESSAGE = 400 };

static const char *const WAREHOUSES[] = {"bigquery", "snowflake", "athena",
                                         "postgres", "redshift",  "spark"};

static const char *const COMMON_SORTS[] = {
    [RESULTS_SLOWEST_FIRST] = "execution_time_desc",
    [RESULTS_FASTEST_FIRST] = "execution_time_asc",
    [RESULTS_BY_ID] = "unique_id",
};

static const struct {
    AdapterMetric metric;
    const char *sort, *minimum;
    const char *warehouse; /* NULL: all of them */
} CRITERIA[] = {
    {METRIC_BYTES_PROCESSED, "bytes_processed_desc", "minBytesProcessed", NULL},
    {METRIC_ROWS_AFFECTED, "rows_affected_desc", "minRowsAffected", NULL},
    {METRIC_SLOT_MS, "slot_ms_desc", "minSlotMs", "bigquery"},
    {METRIC_BYTES_BILLED, "bytes_billed_desc", "minBytesBilled", "bigquery"},
    {METRIC_ROWS_INSERTED, "rows_inserted_desc", "minRowsInserted", "snowflake"},
    {METRIC_ROWS_UPDATED, "rows_updated_desc", "minRowsUpdated", "snowflake"},
    {METRIC_ROWS_DELETED, "rows_deleted_desc", "minRowsDeleted", "snowflake"},
    {METRIC_ROWS_DUPLICATED, "rows_duplicated_desc", "minRowsDuplicated", "snowflake"},
};

const char *warehouse_type(Arena *arena, const Snapshot *snapshot)
{
    const char *adapter = snapshot->adapter_type ? text_trim(arena, snapshot->adapter_type) : NULL;
    for (size_t i = 0; i < COUNT_OF(WAREHOUSES); i++)
        if (text_is_nocase(adapter, WAREHOUSES[i]))
            return WAREHOUSES[i];
    return "unknown";
}

static void put_allowed(JsonDoc *doc, Json *object, const char *warehouse)
{
    Json *sorts = json_put_array(doc, object, "allowed_sorts");
    for (size_t i = 0; i < COUNT_OF(COMMON_SORTS); i++)
        json_add(sorts, json_string(doc, COMMON_SORTS[i]));
    if (text_is(warehouse, "unknown"))
        return;
    Json *minimums = json_put_array(doc, object, "allowed_min_filters");
    for (size_t i = 0; i < COUNT_OF(CRITERIA); i++) {
        if (CRITERIA[i].warehouse && !text_is(CRITERIA[i].warehouse, warehouse))
            continue;
        json_add(sorts, json_string(doc, CRITERIA[i].sort));
        json_add(minimums, json_string(doc, CRITERIA[i].minimum));
    }
}

/* The name of the warehouse block that the call gives, or NULL. */
static Error *find_block(Call *call, const char *run_warehouse, const char **name)
{
    *name = NULL;
    for (size_t i = 0; i < COUNT_OF(WAREHOUSES); i++) {
        if (arg(call, WAREHOUSES[i]) && *name)
            return hint(fail(call->arena, ERR_INVALID,
                             "Invalid tool input: %s and %s are both given", *name, WAREHOUSES[i]),
                        "Give at most one warehouse block.");
        *name = arg(call, WAREHOUSES[i]) ? WAREHOUSES[i] : *name;
    }
    if (*name && !yyjson_mut_obj_size(arg(call, *name)))
        *name = NULL;
    if (!*name || text_is(*name, run_warehouse) || text_is(run_warehouse, "unknown"))
        return NULL;
    Error *error =
        fail(call->arena, ERR_INVALID, "The block %s does not fit this run, which is on %s.", *name,
             run_warehouse);
    error->detail = json_object(call->doc);
    put_allowed(call->doc, error->detail, run_warehouse);
    return hint(error, arena_printf(call->arena, "Use the block %s, or none.", run_warehouse));
}

static Strings comma_separated(Call *call, const char *argument)
{
    Strings given = arg_strings(call, argument);
    Strings items = text_split(call->arena, text_join(call->arena, &given, ","), ",");
    for (size_t i = 0; i < items.count; i++)
        items.items[i] = text_lower(call->arena, text_trim(call->arena, items.items[i]));
    return items;
}

static ResultQuery query_of(Call *call, const Json *block, const char *sort)
{
    ResultQuery query =
        results_query((size_t)arg_int(call, "offset", 0) + (size_t)arg_int(call, "limit", 0));
    query.types = comma_separated(call, "resourceTypes");
    if (!query.types.count)
        query.types = text_split(call->arena, "model test unit_test", " ");
    query.statuses = comma_separated(call, "status");
    query.id_pattern = arg_str(call, "uniqueIdPattern");
    query.least_seconds = arg_real(call, "minExecutionTime", NAN);
    query.most_seconds = arg_real(call, "maxExecutionTime", NAN);
    for (size_t i = 0; i < COUNT_OF(COMMON_SORTS); i++)
        if (text_is(sort, COMMON_SORTS[i]))
            query.order = (ResultOrder)i;
    for (size_t i = 0; i < COUNT_OF(CRITERIA); i++) {
        query.least[CRITERIA[i].metric] = json_real(block, CRITERIA[i].minimum, NAN);
        if (text_is(sort, CRITERIA[i].sort)) {
            query.order = RESULTS_BY_METRIC;
            query.metric = CRITERIA[i].metric;
        }
    }
    return query;
}

static void put_trouble(Call *call, Json *row, const NodeResult *result)
{
    const char *message = result->message ? text_trim(call->arena, result->message) : "";
    size_t kept = utf8_fit(message, strlen(message), LONGEST_MESSAGE);
    json_put_str_if(
        call->doc, row, "message",
        arena_printf(call->arena, "%.*s%s", (int)kept, message, message[kept] ? "…" : ""));
    if (!isnan(result->failures))
        json_put(call->doc, row, "failures", number_json(call->doc, result->failures));
}

static Json *row_json(Call *call, const NodeResult *result)
{
    JsonDoc *doc = call->doc;
    Json *row = json_object(doc), *metrics = adapter_metrics_json(doc, result);
    json_put_str(doc, row, "unique_id", result->id);
    json_put_str_if(doc, row, "name", result->node ? result->node->name : NULL);
    json_put_str(doc, row, "resource_type", result->type);
    json_put_str(doc, row, "status", status_label(call->arena, result->status));
    json_put(doc, row, "execution_time", number_json(doc, result->seconds));
    if (metrics)
        json_put(doc, row, "adapter_metrics", metrics);
    StatusTone tone = status_tone(result->status);
    if (tone == TONE_DANGER || tone == TONE_WARNING)
        put_trouble(call, row, result);
    return row;
}

/* The default types leave out seeds, snapshots and hooks, whose failure must not pass unseen. */
static void note_other_types(Call *call, const Snapshot *snapshot, ResultQuery query, size_t shown)
{
    if (arg(call, "resourceTypes") || !query.statuses.count)
        return;
    query.types = (Strings){0};
    query.wanted = 1;
    size_t others = results_matching(call->arena, snapshot, &query).total - shown;
    if (others)
        call_note(call,
                  "%zu more match that are not models or tests. To see them, give "
                  "resourceTypes, such as seed, snapshot or operation.",
                  others);
}

/* Asking for `failed` finds nothing, which must not read as "nothing failed". */
static void note_unknown_statuses(Call *call, const Snapshot *snapshot, const Strings *asked)
{
    Arena *arena = call->arena;
    Strings known = text_split(
        arena, "Success,Error,Skipped,Pass,Fail,Warn,Partial Success,No Op,Reused,Runtime Error",
        ",");
    Strings present = {0};
    for (size_t i = 0; i < snapshot->digest->statuses.count; i++) {
        const StatusCount *status = &snapshot->digest->statuses.items[i];
        PUSH(arena, &known, status_label(arena, status->status));
        PUSH(arena, &present, arena_printf(arena, "%s (%zu)", status->status, status->count));
    }
    for (size_t i = 0; present.count && i < asked->count; i++) {
        if (*asked->items[i] && !strings_have(&known, status_label(arena, asked->items[i]))) {
            call_note(call, "dbt has no status %s. This run has: %s.", asked->items[i],
                      text_join(arena, &present, ", "));
            return;
        }
    }
}

static void note_slips(Call *call, const Snapshot *snapshot, const ResultQuery *query, size_t found)
{
    note_unknown_statuses(call, snapshot, &query->statuses);
    note_unknown_types(call, snapshot, &query->types);
    const char *pattern = query->id_pattern;
    if (!found && pattern && !strpbrk(pattern, "*."))
        call_note(call, "uniqueIdPattern must match a whole id. Try *%s*.", pattern);
}

Error *tool_dbt_tools_query_executions(Call *call, Json **out)
{
    const Snapshot *snapshot;
    const char *block_name;
    TRY(active_snapshot(call, &snapshot));
    const char *run_warehouse = warehouse_type(call->arena, snapshot);
    TRY(find_block(call, run_warehouse, &block_name));
    const Json *block = block_name ? arg(call, block_name) : NULL;
    const char *sort = json_str(block, "sort") ? json_str(block, "sort") : arg_str(call, "sort");
    ResultQuery query = query_of(call, block, sort);
    ResultMatches matches = results_matching(call->arena, snapshot, &query);
    note_missing_results(call, snapshot);
    note_slips(call, snapshot, &query, matches.total);
    note_other_types(call, snapshot, query, matches.total);
    const char *caveat = run_caveat(call->arena, snapshot);
    if (caveat)
        call_note(call, "%s", caveat);

    JsonDoc *doc = call->doc;
    *out = json_object(doc);
    put_notes(call, *out);
    Page page = page_open(call, matches.total);
    while (page_wants(&page))
        page_add(&page, row_json(call, matches.first.items[page.next]));
    json_put_str(doc, *out, "warehouse", block ? block_name : run_warehouse);
    json_put_str(doc, *out, "run_warehouse", run_warehouse);
    json_put(doc, *out, "warehouse_criteria", json_copy(doc, block));
    json_put(doc, *out, "resource_types", json_string_array(doc, &query.types));
    json_put_str(doc, *out, "sort", sort);
    json_put_int(doc, *out, "limit", arg_int(call, "limit", 0));
    json_put_int(doc, *out, "offset", arg_int(call, "offset", 0));
    json_put_int(doc, *out, "total_matched", (int64_t)matches.total);
    json_put_int(doc, *out, "returned", (int64_t)yyjson_mut_arr_size(page.items));
    json_put_bool(doc, *out, "has_more", page.next < page.total);
    put_allowed(doc, *out, block ? block_name : run_warehouse);
    json_put(doc, *out, "rows", page_items(&page));
    display_rows(call, page.items,
                 block ? "status execution_time unique_id adapter_metrics"
                       : "status execution_time unique_id message",
                 "Nothing matches.");
    return NULL;
}
