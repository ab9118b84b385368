/* API keys. A key acts as its user, at the user's present role, within its scopes. */
#pragma once

#include "base/call.h"
#include "base/caller.h"

#define API_KEY_PREFIX "dq_live_"

/* Unknown, revoked and expired keys are all ERR_UNAUTHENTICATED, labelled invalid_api_key. Nothing
 * is cached, so a revocation in any process holds from the next request. */
MUST_USE Error *auth_api_key(Call *call, const char *token, const Caller **caller);
/* Whether any key would be accepted now. The store is not created for this. */
MUST_USE Error *auth_has_keys(Call *call, bool *any);

#define KEY_COLUMNS                                                                                \
    "id, (SELECT email FROM user WHERE user.id = user_id) AS email, name, key_prefix,"             \
    " scopes AS [scopes:json], expires_at, revoked_at, last_used_at, created_at"
/* Gives those columns and, this once, `key`. Call inside a transaction. */
MUST_USE Error *key_create(Call *call, const char *user_id, const char *name, unsigned scopes,
                           int64_t days, Json **out);
