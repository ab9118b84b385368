/* Whether SQL only reads. `adapter` is a dbt adapter's name: duckdb, postgres, redshift, snowflake,
 * bigquery, spark or databricks. Under any other, text that engines read differently is refused. */
#pragma once

#include "base/error.h"

typedef enum {
    STATEMENT_QUERY,    /* may stand in parentheses as a subquery */
    STATEMENT_EXPLAIN,  /* EXPLAIN of a query */
    STATEMENT_DESCRIBE, /* DESCRIBE, SUMMARIZE or SHOW */
} StatementKind;

typedef struct {
    StatementKind kind;
    const char *text; /* from the start to the last token: no semicolon or comment at the end */
    bool limited;     /* the outermost query has a LIMIT, OFFSET, FETCH or TOP of its own */
} Statement;

/* Admits exactly one query, or EXPLAIN or DESCRIBE of one, that calls no function known to have
 * side effects or to read the server's files. Another kind of statement, a second one or such a
 * function is ERR_FORBIDDEN; what does not parse is ERR_INVALID, with line and column; deep nesting
 * is ERR_LIMIT. */
MUST_USE Error *sql_guard(Arena *arena, const char *adapter, const char *sql, Statement *out);

/* The query that gives the rows of one CTE of `sql`. An unknown name is ERR_NOT_FOUND, with the
 * nearest. The result still has to pass sql_guard. */
MUST_USE Error *sql_preview_cte(Arena *arena, const char *adapter, const char *sql, const char *cte,
                                const char **out);

/* Admitted SQL with blanks for its comments. Some dbt adapters split at semicolons by a lexer of
 * their own and run each piece, so what the engine would take for a comment could be run. */
const char *sql_without_comments(Arena *arena, const char *adapter, const char *sql);

bool sql_ends_with_semicolon(Arena *arena, const char *adapter, const char *sql);
