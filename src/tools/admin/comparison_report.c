#include "base/text.h"
#include "quality/engine/arguments.h"
#include "quality/engine/failures.h"
#include "quality/results.h"
#include "registry/handler.h"
#include "store/audit.h"

static Error *find_comparison(Call *call, Json **out)
{
    Json *results = NULL;
    TRY(run_results(call, arg_str(call, "run_id"), &results));
    EACH_ITEM (result, results)
        if (text_is(json_str(result, "check_id"), arg_str(call, "check_id")) &&
            text_is(json_str(result, "kind"), "comparison"))
            *out = result;
    if (!*out)
        return labelled(
            fail(call->arena, ERR_NOT_FOUND, "the run has no result of that comparison"),
            "check_not_found");
    if (json_get(*out, "sample_failures_purged_at"))
        return fail(call->arena, ERR_CONFLICT, "the sample was purged at %s",
                    json_str(*out, "sample_failures_purged_at"));
    if (!json_get(*out, "metric_value"))
        return fail(call->arena, ERR_CONFLICT, "nothing was compared: the result is %s",
                    json_str(*out, "status"));
    return NULL;
}

static Strings sample_columns(Arena *arena, const Json *sample)
{
    Strings columns = {0};
    EACH_MEMBER (difference, rows, sample)
        EACH_ITEM (row, rows)
            EACH_MEMBER (name, cell, row)
                if (!strings_have(&columns, name))
                    PUSH(arena, &columns, name);
    return columns;
}

/* Without a row, the header. */
static void put_line(Buf *csv, const char *difference, const Strings *columns, const Json *row)
{
    Buf line = {.arena = csv->arena};
    spreadsheet_put_cell(&line, csv->arena, difference);
    for (size_t i = 0; i < columns->count; i++) {
        const Json *cell = json_get(row, columns->items[i]);
        const char *text = cell ? scalar_text(csv->arena, cell) : NULL;
        spreadsheet_put_cell(&line, csv->arena, row ? text : columns->items[i]);
    }
    buf_printf(csv, "%s\r\n", buf_text(&line));
}

Error *tool_get_comparison_report(Call *call, Json **out)
{
    Json *result = NULL;
    TRY(find_comparison(call, &result));
    const Json *sample = json_get(result, "sample_failures");
    Strings columns = sample_columns(call->arena, sample);
    Buf csv = {.arena = call->arena};
    int64_t count = 0;
    put_line(&csv, "difference", &columns, NULL);
    EACH_MEMBER (difference, rows, sample)
        EACH_ITEM (row, rows) {
            put_line(&csv, difference, &columns, row);
            count++;
        }
    if (count)
        call_note(call, "This is a sample: at most %d rows of each kind.", SAMPLE_LIMIT);
    call->display = buf_text(&csv);
    *out = json_object(call->doc);
    json_put_str(call->doc, *out, "filename",
                 arena_printf(call->arena, "comparison-%.8s.csv", arg_str(call, "run_id")));
    json_put_str(call->doc, *out, "csv", call->display);
    json_put_int(call->doc, *out, "rows", count);
    json_put(call->doc, *out, "redacted_columns",
             json_copy(call->doc, json_get(result, "redacted_columns")));
    return audit_access(call, "comparison_report.download", arg_str(call, "run_id"),
                        result_exposes(result));
}
