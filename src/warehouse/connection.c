#include "warehouse/connection.h"

#include "base/clock.h"
#include "base/secret.h"
#include "base/text.h"
#include "sql/guard.h"
#include "warehouse/driver.h"

static const Dialect *const DIALECTS[] = {&duckdb_dialect};

static const Dialect *dialect_named(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++)
        if (text_is(type, DIALECTS[i]->name))
            return DIALECTS[i];
    return NULL;
}

bool adapter_has_dialect(const char *type)
{
    return dialect_named(type) != NULL;
}

static Error *unknown_type(Arena *arena, const char *type)
{
    Strings known = {0};
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++)
        PUSH(arena, &known, DIALECTS[i]->name);
    return hint(fail(arena, ERR_CONFIG, "plumbline cannot query a database of type %s", type),
                arena_printf(arena, "It queries: %s.", text_join(arena, &known, ", ")));
}

Error *connection_open(Call *call, const Datasource *source, Connection **out)
{
    const Dialect *dialect = dialect_named(source->type);
    if (!dialect)
        return unknown_type(call->arena, source->type);
    AUTO(connection_close) Connection *connection = NEW(call->arena, Connection);
    *connection = (Connection){.call = call, .source = *source, .dialect = dialect};
    bool reads_file = dialect->locks_file && json_str(source->config, "path");
    TRY(turn_for_query(call, reads_file, &connection->turn));
    TRY(dialect->connect(connection));
    *out = connection;
    connection = NULL;
    return NULL;
}

Error *connection_open_files(Call *call, const Strings *files, Connection **out)
{
    Datasource source = {.type = duckdb_dialect.name, .folder = "/", .files = *files};
    return connection_open(call, &source, out);
}

void connection_close(Connection **connection)
{
    if (!*connection)
        return;
    (*connection)->dialect->disconnect(*connection);
    turn_end(&(*connection)->turn);
    *connection = NULL;
}

void connection_set_budget(Connection *connection, double seconds)
{
    connection->budget = seconds;
    connection->budget_ends = clock_steady() + seconds;
}

const Dialect *connection_dialect(const Connection *connection)
{
    return connection->dialect;
}

const char *connection_sql_text(const Connection *connection, const Sql *sql)
{
    return sql_text(connection->call->arena, &connection->dialect->style, sql, NULL);
}

Error *connection_admit(Connection *connection, const char *text, const Sql **out)
{
    Arena *arena = connection->call->arena;
    Statement statement;
    TRY(sql_guard(arena, connection->dialect->name, text, &statement));
    if (statement.kind != STATEMENT_QUERY)
        return hint(fail(arena, ERR_FORBIDDEN, "Only a query is allowed here"),
                    "Start it with SELECT or WITH.");
    *out = sql_trusted(arena, statement.text);
    return NULL;
}

Error *driver_error(Arena *arena, AdbcStatusCode status, struct AdbcError *complaint)
{
    Error *error = NULL;
    if (status != ADBC_STATUS_OK) {
        const char *words = complaint->message ? complaint->message : AdbcStatusCodeMessage(status);
        error = fail(arena, ERR_FAILED, "%s", secret_scrub(arena, words));
    }
    if (complaint->release)
        complaint->release(complaint);
    return error;
}

void statement_release(struct AdbcStatement *statement)
{
    if (statement->private_driver)
        (void)AdbcStatementRelease(statement, NULL);
}

Error *driver_execute(Connection *connection, const Sql *sql)
{
    Arena *arena = connection->call->arena;
    AUTO(statement_release) struct AdbcStatement statement = {0};
    TRY(DRIVER(arena, AdbcStatementNew, &connection->adbc, &statement));
    TRY(DRIVER(arena, AdbcStatementSetSqlQuery, &statement, connection_sql_text(connection, sql)));
    return DRIVER(arena, AdbcStatementExecuteQuery, &statement, NULL, NULL);
}
