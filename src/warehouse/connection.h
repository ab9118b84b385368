/* A read-only connection to any engine, for one thread and one piece of work.
 *
 *     AUTO(connection_close) Connection *connection = NULL;
 *     TRY(connection_open(call, &source, &connection));
 */
#pragma once

#include "base/call.h"
#include "sql/build.h"

typedef struct Connection Connection;

typedef struct {
    const char *type;   /* a dbt adapter's name */
    const Json *config; /* the keys of its dbt profile; DuckDB without a `path` has no database */
    const char *folder; /* absolute; relative paths start here */

    /* What an embedded engine may read beside its database. */
    Strings files; /* these absolute paths and globs */
    /* If set, also the data files in `folder`, and those that a view or this SQL names. It is asked
     * for only when a query needs a file. */
    Strings (*project_sql)(Call *call);

    const char *dbt_target; /* its name in the project's profile, if dbt can query it too */
} Datasource;

#define DRIVER_MISSING "driver_missing" /* an error's label; its hint is the install command */

/* False if its queries go through dbt. */
bool adapter_has_driver(const char *type, const Json *config);

/* Waits for its turn (turn.h), and keeps it until it is closed: keep it no longer than needed.
 * Errors are ERR_CONFIG, ERR_NOT_FOUND (no such database), ERR_FORBIDDEN or ERR_UNAVAILABLE. The
 * call owns the results, and cancelling it stops the running query. */
MUST_USE Error *connection_open(Call *call, const Datasource *source, Connection **out);
/* The embedded engine, able to read these absolute paths and nothing else. */
MUST_USE Error *connection_open_files(Call *call, const Strings *files, Connection **out);
void connection_close(Connection **connection);
/* Before the process ends, so that servers need not wait for their sessions to expire. */
void connections_close_idle(void);

/* Each query may take `query_timeout`. After this, all further ones share these seconds instead. */
void connection_set_budget(Connection *connection, double seconds);

const struct Dialect *connection_dialect(const Connection *connection);
/* As this engine spells it, with no parameters. */
const char *connection_sql_text(const Connection *connection, const Sql *sql);

/* The read-only guard, and the only way in for SQL that a user wrote: one query, without side
 * effects. The result has no closing semicolon and can stand between parentheses. */
MUST_USE Error *connection_admit(Connection *connection, const char *text, const Sql **out);
