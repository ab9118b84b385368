/* What a caller may do. README.md describes the `gate` of a declaration. */
#pragma once

#include "base/call.h"
#include "base/caller.h"

/* Runs before every handler, on checked arguments. A NULL gate admits any signed-in caller and
 * does not open the store. Over HTTP a call without a caller is refused. */
MUST_USE Error *gate_check(Call *call, const Json *gate);

typedef enum { LEVEL_NONE, LEVEL_VIEW, LEVEL_EDIT, LEVEL_ADMIN, LEVEL_OWNER } SuiteLevel;

/* LEVEL_NONE if the suite is hidden or absent. */
MUST_USE Error *suite_level(Call *call, const char *suite_id, SuiteLevel *level);
const char *suite_level_name(SuiteLevel level);

/* A condition for the store: the caller can see the suite whose id is in that column. */
#define SUITE_VISIBLE(column)                                                                      \
    " (@admin OR " column " IN (SELECT suite_id FROM suite_access WHERE user_id = @user)) "

const char *role_name(Role role);
Role role_named(const char *name); /* an unknown name is the least role */
/* The scopes in a JSON list of their names, and the reverse. */
unsigned scopes_named(const Json *names);
Json *scope_names(JsonDoc *doc, unsigned scopes);
