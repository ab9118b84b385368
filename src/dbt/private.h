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

/* For an adapter with no driver here: runs SQL that has passed sql_guard, as it is, on dbt's own
 * connection, and rolls back. Gives {columns[{name, type, kind}], rows[[]]} with up to `most_rows`
 * rows (1 or more), in the forms of warehouse/query.h. `type` is null if the adapter
 * cannot tell, `kind` if no value can. A NULL target is the default one. The timeout includes the
 * worker's start, and cancels the query on its server. */
MUST_USE Error *dbt_query(Call *call, const char *target, const char *sql, size_t most_rows,
                          double timeout, Json **out);
