/* dbt for plumbline's own ends. These write to a scratch folder, never to the project's target
 * folder, and run no hooks. Each takes dbt's turn (warehouse/turn.h), so close connections first.
 * dbt's own complaint is ERR_FAILED; a missing dbt or a bad profile is ERR_CONFIG. */
#pragma once

#include "base/call.h"

/* A caller's Jinja, such as a query. env_var() is refused in it and in the macros that it calls,
 * and each statement that it issues must pass sql_guard: either is ERR_FORBIDDEN. So is any Jinja
 * at all, with a dbt in which that cannot be enforced. The result has not passed the guard. */
MUST_USE Error *dbt_compile_inline(Call *call, const char *jinja, const char **sql);

typedef struct {
    /* NULL: the project. Else a copy of it, such as an export of a git revision, with its packages
     * in place; it is compiled with the project's profile and database. */
    const char *project_dir;
    Strings paths;     /* of the nodes' files, from the project's folder; none means all models */
    bool full_refresh; /* is_incremental() is false */
} DbtCompile;

/* Gives an object from unique_id to compiled SQL, with ephemeral parents put in front. dbt stops
 * at the first node that does not compile: that is the error, and `*sql_by_id` has what came
 * before. */
MUST_USE Error *dbt_compile_nodes(Call *call, const DbtCompile *request, Json **sql_by_id);
