#include "auth/gate.h"
#include "quality/assets.h"
#include "quality/dbt_history.h"
#include "quality/incidents.h"
#include "registry/handler.h"
#include "store/store.h"
#include "tools/quality/lists.h"

/* The index holds every column that is named here, so no evidence is read. */
#define MATCHING                                                                                   \
    " FROM incident INDEXED BY incident_by_time WHERE last_seen_at >= $1 AND last_seen_at < $2"    \
    "  AND (:status IS NULL OR status = :status OR :status = 'unresolved' AND status <> "          \
    "'resolved')"                                                                                  \
    "  AND (:suite_id IS NULL OR suite_id = :suite_id)"                                            \
    "  AND (:asset_id IS NULL OR asset_id = :asset_id) AND" SUITE_VISIBLE("suite_id")

Error *tool_list_incidents(Call *call, Json **out)
{
    Period period;
    Json *incidents = NULL, *asset = NULL;
    int64_t total = 0;
    TRY(period_of(call, &period));
    TRY(history_catch_up(call));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin_read(call, &txn));
    if (arg(call, "asset_id"))
        TRY(asset_summary(call, arg_str(call, "asset_id"), &asset));
    TRY(store_int(call, &total, "SELECT count(*)" MATCHING, period.since, period.until));
    TRY(store_rows(call, &incidents,
                   SELECT_INCIDENTS "WHERE i.seq IN (SELECT seq" MATCHING
                                    " ORDER BY seq DESC LIMIT :limit OFFSET :offset)"
                                    " ORDER BY i.seq DESC",
                   period.since, period.until));
    *out = json_object(call->doc);
    list_put(call, *out, "incidents", incidents, total);
    return NULL;
}

Error *tool_get_incident(Call *call, Json **out)
{
    Json *evidence = NULL;
    TRY(history_catch_up(call));
    TRY(incident_summary(call, arg_str(call, "incident_id"), out));
    TRY(incident_evidence(call, arg_str(call, "incident_id"), &evidence));
    json_put(call->doc, *out, "evidence", evidence);
    return NULL;
}

Error *tool_ack_incident(Call *call, Json **out)
{
    return incident_acknowledge(call, arg_str(call, "incident_id"), arg_str(call, "note"), out);
}

Error *tool_resolve_incident(Call *call, Json **out)
{
    return incident_resolve(call, arg_str(call, "incident_id"), arg_str(call, "note"), out);
}
