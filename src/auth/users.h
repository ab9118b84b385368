/* The people of the workspace. */
#pragma once

#include "base/call.h"
#include "base/caller.h"

/* What a sign-in has proved. */
typedef struct {
    const char *issuer, *subject; /* both NULL for an e-mail code */
    const char *email, *display_name;
    bool force_admin;
} Identity;

/* Finds, adopts or creates the user, and writes only if something has changed. An address that
 * belongs to another subject is ERR_CONFLICT, labelled identity_conflict. */
MUST_USE Error *auth_sign_in(Call *call, const Identity *identity, const Caller **caller);
/* A known user, at the present role. ERR_UNAUTHENTICATED if the user has been deleted. */
MUST_USE Error *auth_user(Call *call, const char *user_id, const Caller **caller);
/* From a row with id, email and role. */
Caller *caller_from_row(Call *call, const Json *user);

#define USER_COLUMNS "id, email, display_name, role, last_seen_at, created_at"
/* ERR_NOT_FOUND if nobody has that address. */
MUST_USE Error *user_by_email(Call *call, const char *email, Json **out);
/* Creates the user if there is none; a NULL role is the default one. Call inside a transaction. */
MUST_USE Error *user_ensure(Call *call, const char *email, const char *role, Json **out);
MUST_USE Error *user_set_role(Call *call, const char *email, const char *role, Json **out);
MUST_USE Error *user_delete(Call *call, const char *email, Json **out);
