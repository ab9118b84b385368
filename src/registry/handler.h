/* What a handler needs. */
#pragma once

#include "base/call.h"
#include "generated/handlers.h"
#include "registry/page.h"

/* Tells subscribers that every resource whose URI starts so may have changed. Any thread may. */
void resources_changed(const char *uri_prefix);
/* The same, for what is one user's alone. */
void resources_changed_for(const char *user_id, const char *uri_prefix);
