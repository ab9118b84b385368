#include "auth/gate.h"
#include "automation/automation.h"
#include "automation/schedule.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"

Error *tool_list_schedules(Call *call, Json **out)
{
    Json *rows;
    TRY(store_rows(
        call, &rows,
        "SELECT" SCHEDULE_COLUMNS "FROM schedule WHERE (:suite_id IS NULL OR suite_id = :suite_id)"
        " AND coalesce(enabled = :enabled, 1) AND" SUITE_VISIBLE("suite_id") "ORDER BY seq DESC"));
    Page page = page_of(call, rows);
    *out = page_bare(&page);
    return page.total ? automation_note_if_stopped(call, "Schedules fire") : NULL;
}

Error *tool_create_schedule(Call *call, Json **out)
{
    return schedule_create(call, arg_str(call, "suite_id"), arg_str(call, "cron"),
                           arg_str(call, "timezone"), arg_bool(call, "enabled"), out);
}

Error *tool_update_schedule(Call *call, Json **out)
{
    return schedule_update(call, arg_str(call, "schedule_id"), call->args, out);
}

Error *tool_delete_schedule(Call *call, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(call, out,
                  "DELETE FROM schedule WHERE id = :schedule_id RETURNING 1 AS [deleted:bool],"
                  "  id AS schedule_id, suite_id, cron, timezone, enabled AS [enabled:bool]"));
    if (!*out)
        return schedule_gone(call);
    TRY(audit_record(call, "schedule.delete", arg_str(call, "schedule_id"), *out, NULL));
    return txn_commit(&txn);
}
