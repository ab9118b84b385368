#include "store/audit.h"

#include <string.h>

#include "base/caller.h"
#include "store/store.h"

enum { STATE_BYTES = 8000 }; /* two of them stay under 16 KiB */

static const char *state_text(Call *call, const Json *state)
{
    if (!state)
        return NULL;
    const char *text = json_text(call->arena, state);
    size_t length = strlen(text);
    return length <= STATE_BYTES
               ? text
               : arena_printf(call->arena, "{\"truncated\":true,\"bytes\":%zu}", length);
}

/* The event of a change is inside that change's transaction, which does wait for the disk. */
static Error *append(Call *call, const char *class, const char *action, const char *entity_id,
                     const char *before, const char *after)
{
    const Caller *caller = call->caller;
    return store_note(call,
                      "INSERT INTO audit_event (id, occurred_at, action_class, action, entity_type,"
                      "  entity_id, actor_user_id, actor_kind, actor_label, before, after)"
                      " VALUES (uuid(), @now, $1, $2, substr($2, 1, instr($2, '.') - 1), $3, @user,"
                      "  $4, $5, $6, $7)",
                      class, action, entity_id, caller && caller->key_id ? "pat" : "user",
                      caller ? caller->email : "local", before, after);
}

Error *audit_record(Call *call, const char *action, const char *entity_id, const Json *before,
                    const Json *after)
{
    return append(call, "config", action, entity_id, state_text(call, before),
                  state_text(call, after));
}

Error *audit_access(Call *call, const char *action, const char *entity_id, bool exposed)
{
    return append(call, "access", action, entity_id, NULL,
                  exposed ? "{\"exposed\":true}" : "{\"exposed\":false}");
}
