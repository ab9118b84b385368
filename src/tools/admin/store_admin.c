#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "quality/retention.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"
#include "tools/quality/lists.h"

#define MATCHING                                                                                   \
    " FROM audit_event WHERE occurred_at >= $1 AND occurred_at < $2"                               \
    "  AND (:action_class IS NULL OR action_class = :action_class)"                                \
    "  AND (:action IS NULL OR action = :action)"                                                  \
    "  AND (:entity_type IS NULL OR entity_type = :entity_type)"                                   \
    "  AND (:entity_id IS NULL OR entity_id = :entity_id)"                                         \
    "  AND (:actor IS NULL OR actor_label = :actor COLLATE NOCASE)"

Error *tool_list_audit_events(Call *call, Json **out)
{
    Period period;
    Json *events = NULL;
    int64_t total = 0;
    TRY(period_of(call, &period));
    TRY(store_int(call, &total, "SELECT count(*)" MATCHING, period.since, period.until));
    TRY(store_rows(call, &events,
                   "SELECT id, occurred_at, action_class, action, entity_type, entity_id,"
                   "  actor_user_id, actor_kind, actor_label, before AS [before:json],"
                   "  after AS [after:json]" MATCHING
                   " ORDER BY occurred_at DESC, seq DESC LIMIT :limit OFFSET :offset",
                   period.since, period.until));
    *out = json_object(call->doc);
    list_put(call, *out, "events", events, total);
    return NULL;
}

Error *tool_backup_store(Call *call, Json **out)
{
    Arena *arena = call->arena;
    const char *stamp = text_replace(arena, time_iso(arena, clock_now()), ":", "");
    const char *path = arg_str(call, "path")
                           ? path_absolute(arena, NULL, arg_str(call, "path"))
                           : arena_printf(arena, "%s/backups/%.24sZ.db", store_home(), stamp);
    int64_t bytes = 0;
    TRY(store_backup(call, path, &bytes));
    *out = json_object(call->doc);
    json_put_str(call->doc, *out, "path", path);
    json_put_int(call->doc, *out, "bytes", bytes);
    return audit_record(call, "store.backup", NULL, NULL, *out);
}

Error *tool_apply_retention(Call *call, Json **out)
{
    TRY(retention_apply(call, out));
    return audit_record(call, "store.purge", NULL, NULL, *out);
}
