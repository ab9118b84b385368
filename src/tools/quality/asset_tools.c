#include "analysis/column_pairs.h"
#include "base/text.h"
#include "quality/assets.h"
#include "quality/connections.h"
#include "quality/dbt_history.h"
#include "quality/lineage.h"
#include "registry/handler.h"
#include "store/store.h"
#include "tools/quality/lists.h"

Error *tool_list_assets(Call *call, Json **out)
{
    Json *assets = NULL;
    int64_t total = 0;
    TRY(history_catch_up(call));
    TRY(assets_page(call, &assets, &total));
    *out = json_object(call->doc);
    list_put(call, *out, "assets", assets, total);
    return NULL;
}

/* Only the asset's own edges get theirs, or a deep lineage would fill the page with them. */
static Error *put_edge_columns(Call *call, const char *asset_id, Json *edges)
{
    const ProjectIndex *index = NULL;
    Lineage *lineage = NULL;
    EACH_ITEM (edge, edges) {
        Json *ends = NULL, *pairs = NULL;
        if (!text_is(json_str(edge, "source"), asset_id) &&
            !text_is(json_str(edge, "target"), asset_id))
            break;
        TRY(store_row_with(call, &ends, edge,
                           "SELECT up.dbt_id AS up, down.dbt_id AS down FROM lineage_edge e"
                           " JOIN asset up ON up.id = upstream_id"
                           " JOIN asset down ON down.id = downstream_id"
                           " WHERE upstream_id = $source AND downstream_id = $target"
                           "  AND e.connection_id = '" LOCAL_CONNECTION_ID "'"));
        if (!ends || (!lineage && project_index(call->arena, &index)))
            continue;
        lineage = lineage ? lineage : lineage_of_project(call, index, false);
        TRY(column_pairs(call, lineage, json_str(ends, "up"), json_str(ends, "down"), &pairs));
        json_set(call->doc, edge, "columns", pairs);
    }
    return NULL;
}

/* Each list has the nearest first. One note serves for all three. */
static void page_lineage(Call *call, Json *lineage)
{
    static const char *const lists[] = {"upstream", "downstream", "edges"};
    bool cut = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Page page = page_of(call, json_get(lineage, lists[i]));
        json_set(call->doc, lineage, lists[i], page.items);
        json_put_int(call->doc, lineage, arena_printf(call->arena, "%s_total", lists[i]),
                     (int64_t)page.total);
        cut |= page.next < page.total;
    }
    if (cut)
        call_note(call,
                  "The lineage is cut to the nearest; its totals are true. For more, call again "
                  "with a greater offset or limit.");
}

Error *tool_get_asset(Call *call, Json **out)
{
    const char *id = arg_str(call, "asset_id");
    Json *summary = NULL, *scorecard = NULL, *suites = NULL, *lineage = NULL;
    TRY(history_catch_up(call));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin_read(call, &txn));
    TRY(asset_summary(call, id, &summary));
    TRY(asset_scorecard(call, id, &scorecard));
    TRY(asset_suites(call, id, &suites));
    TRY(asset_lineage(call, id, &lineage));
    TRY(put_edge_columns(call, id, json_get(lineage, "edges")));
    page_lineage(call, lineage);
    *out = json_object(call->doc);
    json_put(call->doc, *out, "summary", summary);
    json_put(call->doc, *out, "scorecard", scorecard);
    json_put(call->doc, *out, "suites", suites);
    json_put_int(call->doc, *out, "restricted_suite_count",
                 json_int(summary, "suite_count", 0) - (int64_t)yyjson_mut_arr_size(suites));
    json_put(call->doc, *out, "lineage", lineage);
    return NULL;
}
