#include "dbt/statements.h"

#include "project/warehouse.h"
#include "sql/guard.h"

enum { MOST_ROWS = 100000 };

/* Those kinds that JSON does not carry by itself. */
static const char *kind_name(TypeKind kind)
{
    switch (kind) {
    case TYPE_INTEGER:
        return "integer";
    case TYPE_DECIMAL:
        return "decimal";
    case TYPE_FLOAT:
        return "float";
    case TYPE_DATE:
        return "date";
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_ZONED:
        return "timestamp";
    default:
        return "other";
    }
}

static Error *run_here(Call *call, const Statement *statement, Json *answer)
{
    AUTO(connection_close) Connection *connection = NULL;
    QueryResult result;
    TRY(project_connect(call, NULL, &connection));
    TRY(query_rows(connection, sql_trusted(call->arena, statement->text), MOST_ROWS, &result));
    if (result.truncated)
        return fail(call->arena, ERR_LIMIT,
                    "a statement of the Jinja gives more than %d rows, which is the limit",
                    MOST_ROWS);
    Json *columns = json_put_array(call->doc, answer, "columns");
    for (size_t i = 0; i < result.columns.count; i++) {
        Json *column = json_add_object(call->doc, columns);
        json_put_str(call->doc, column, "name", result.columns.items[i].name);
        json_put_str(call->doc, column, "kind", kind_name(result.columns.items[i].kind));
    }
    json_put(call->doc, answer, "rows", result.rows);
    return NULL;
}

static Error *refusal(Arena *arena, const char *reason)
{
    return hint(
        fail(arena, ERR_FORBIDDEN, "the Jinja issues a statement that is refused: %s", reason),
        "Jinja that is compiled for a query or an analysis may only read.");
}

static bool has_semicolon_in_comment(Arena *arena, const char *adapter, const char *sql)
{
    const char *bare = sql_without_comments(arena, adapter, sql);
    for (size_t i = 0; sql[i]; i++)
        if (sql[i] == ';' && bare[i] != ';')
            return true;
    return false;
}

Error *dbt_judge_statement(Call *call, const DbtInvocation *invocation, const Json *question,
                           Json *answer)
{
    const char *adapter = invocation->setup->target->adapter, *sql = json_str(question, "sql");
    Statement statement;
    Error *error = sql_guard(call->arena, adapter, sql ? sql : "", &statement);
    if (error)
        return refusal(call->arena, error->message);
    if (!adapter_has_driver(adapter, invocation->setup->target->output))
        return has_semicolon_in_comment(call->arena, adapter, sql ? sql : "")
                   ? refusal(call->arena, "the adapter may split it at a comment's semicolon")
                   : NULL;
    if (invocation->guard != DBT_GUARD_INLINE)
        return NULL;
    return json_true(question, "run") ? run_here(call, &statement, answer)
                                      : refusal(call->arena, "it needs a cursor of dbt's own");
}
