/* Where each column of a query comes from, given the columns of the tables that it reads. */
#pragma once

#include "base/error.h"

/* dbt puts an ephemeral model in front of its reader as a CTE of such a name. It counts as a table.
 */
#define EPHEMERAL_PREFIX "__dbt__cte__"

/* What stands for run_started_at and invocation_id in SQL that is only read. Both are volatile. */
#define ANY_RUN_MOMENT "2000-01-01 00:00:00.271828+00:00"
#define ANY_RUN_ID "00000000-0000-4000-8000-000000271828"

/* In rising order of distance from a plain copy. */
typedef enum {
    FLOW_COPY,      /* the same values, perhaps renamed */
    FLOW_DERIVED,   /* computed from them */
    FLOW_CONDITION, /* they only join, filter or group the rows */
} FlowKind;

/* A place in the SQL, in bytes. */
typedef struct {
    uint32_t start, end;
} SqlSpan;

/* A column of a table that the query reads. */
typedef struct {
    const void *table; /* the `owner` of its SqlTable */
    const char *column;
    FlowKind kind;
    uint32_t at;        /* where the query names it, or the star that brings it */
    SqlSpan expression; /* what computes with it; for a copy, the reference */
} SqlInput;
typedef VEC(SqlInput) SqlInputs;

typedef struct {
    const char *name; /* as written; its expression, if the engine makes a name up */
    uint32_t at;      /* where it gets that name */
    SqlInputs inputs;
    uint64_t definition;    /* a hash of its expression through all CTEs, blind to layout */
    const char *volatility; /* a function in it, such as now, that differs between runs; or NULL */
    const char *unresolved; /* why it may have more inputs than these, or NULL */
} SqlColumn;

/* What the engine would refuse: a name that is no column, or a UNION of unequal widths. */
typedef struct {
    const char *column; /* NULL if it is about no one column */
    const char *message;
    uint32_t at;
    VEC(const void *) tables; /* the owners of the tables in which it was looked for */
} SqlFault;

typedef struct {
    const void *owner;
    const char *name; /* for messages and hashes */
    Strings columns;
    const char *open; /* why it may have more columns than these, or NULL */
    bool is_own; /* the query builds it, so it may be taken to have any name that is asked of it */
} SqlTable;

typedef struct {
    VEC(SqlColumn) columns;
    const char *open; /* why there may be more columns, or NULL */
    /* What the unknown columns come from: a table whose own a star passes on, with a NULL `column`,
     * or a column that they are computed from. */
    SqlInputs passed;
    Strings withheld;       /* in lower case: the columns that such a star leaves out */
    SqlInputs conditions;   /* of joins, filters and groupings that shape the result's rows */
    SqlInputs uses;         /* each place that names a table's column, whatever comes of it */
    const char *unresolved; /* why there may be more conditions or uses, or NULL */
    uint64_t rows;          /* a hash of what decides the rows: FROM, WHERE, GROUP BY... */
    const char *volatility; /* as a column's, for the rows */
    VEC(SqlFault) faults;
} SqlResolved;

/* Gives the table of a dotted name, never NULL, and the same one for the same table. */
typedef const SqlTable *SqlFindTable(void *context, const Strings *name);

/* Fails only if the text does not parse, and then sets `*failed_at`. The result lives in `arena`.
 */
MUST_USE Error *sql_resolve(Arena *arena, const char *adapter, const char *sql, SqlFindTable *find,
                            void *context, SqlResolved *out, uint32_t *failed_at);

/* That part of the SQL on one line, without comments, and cut with ... after `most` bytes. */
const char *sql_excerpt(Arena *arena, const char *adapter, const char *sql, SqlSpan span,
                        size_t most);
