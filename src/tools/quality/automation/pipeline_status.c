#include "automation/pipeline.h"
#include "base/clock.h"
#include "registry/handler.h"
#include "store/store.h"

#define MATCHING                                                                                   \
    " FROM pipeline_run WHERE happened_at >= $1 AND coalesce(provider = :provider, 1)"             \
    " AND coalesce(status = :status, 1) AND coalesce(pipeline_or_dag_id = :pipeline, 1) "

Error *tool_get_pipeline_status(Call *call, Json **out)
{
    double epoch = 0;
    if (arg_str(call, "since") && !time_parse(arg_str(call, "since"), &epoch))
        return fail(call->arena, ERR_INVALID,
                    "since must be an ISO 8601 time, such as 2027-01-31T06:00:00Z");
    const char *since = time_iso(call->arena, epoch);
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin_read(call, &txn));
    Json *rows;
    TRY(store_row(
        call, out,
        "WITH page AS MATERIALIZED (SELECT seq, happened_at" MATCHING
        "  ORDER BY happened_at DESC, seq DESC LIMIT :limit OFFSET :offset),"
        " matched AS MATERIALIZED (SELECT count(*) AS total" MATCHING ")"
        " SELECT (SELECT total FROM matched) AS total, count(*) AS returned,"
        "  :offset + count(*) < (SELECT total FROM matched) AS [truncated:bool],"
        "  max(happened_at) AS newest_in_page, min(happened_at) AS oldest_in_page FROM page",
        since));
    TRY(store_rows(call, &rows,
                   "SELECT" PIPELINE_RUN_COLUMNS MATCHING
                   "ORDER BY happened_at DESC, seq DESC LIMIT :limit OFFSET :offset",
                   since));
    json_put(call->doc, *out, "pipeline_runs", rows);
    page_note(call, (size_t)arg_int(call, "offset", 0), yyjson_mut_arr_size(rows),
              (size_t)json_int(*out, "total", 0));
    return NULL;
}

Error *tool_get_adf_pipeline_status(Call *call, Json **out)
{
    return tool_get_pipeline_status(call, out);
}
