/* Who is calling. src/auth makes callers and judges them; a Call without one is the local admin. */
#pragma once

#include "base/arena.h"

#define LOCAL_USER_ID "00000000-0000-4000-8000-000000000000"

typedef enum { ROLE_VIEWER, ROLE_MEMBER, ROLE_ADMIN } Role;

/* What a key may be used for. A scope narrows its user's role and never widens it. */
typedef enum {
    SCOPE_READ = 1,
    SCOPE_WRITE = 2,
    SCOPE_ADMIN = 4,
    SCOPE_DBT = 8,
    SCOPE_QUERY = 16,
    SCOPES_DEFAULT = SCOPE_READ | SCOPE_WRITE | SCOPE_ADMIN,
} Scope;

typedef struct Caller {
    const char *user_id, *email;
    const char *key_id; /* NULL unless an API key was used */
    Role role;
    unsigned scopes;
} Caller;

/* For a job that outlives its call. NULL stays NULL. */
const Caller *caller_copy(Arena *arena, const Caller *caller);
const char *caller_id(const Caller *caller);
bool caller_is_admin(const Caller *caller);
