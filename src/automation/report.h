/* Alerts and their settings, as callers may see them: never a webhook's URL. */
#pragma once

#include "base/call.h"

/* The reply of get_notification_config. */
MUST_USE Error *notification_report(Call *call, const char *suite_id, Json **out);
/* Newest first, of one suite or of all that the caller can see. */
MUST_USE Error *alerts_listed(Call *call, const char *suite_id, int64_t limit, int64_t offset,
                              Json **alerts, int64_t *total);
