/* The append-only record of who changed or saw what. */
#pragma once

#include "base/call.h"

/* Call inside the transaction of the change. `action` is "<entity>.<verb>". `before` and `after`
 * may be NULL, and must hold no secret and no cell of data. */
MUST_USE Error *audit_record(Call *call, const char *action, const char *entity_id,
                             const Json *before, const Json *after);
/* Data was read. `exposed` says whether unmasked cells left. */
MUST_USE Error *audit_access(Call *call, const char *action, const char *entity_id, bool exposed);
