#include "quality/assets.h"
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
