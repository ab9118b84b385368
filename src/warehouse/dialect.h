/* All that differs between engines. Nothing outside a dialect asks which engine it is on. */
#pragma once

#include "warehouse/query.h"

typedef struct Dialect {
    const char *name; /* of its dbt adapter */
    SqlStyle style;

    /* The rest is for src/warehouse alone. */
    bool locks_file; /* a reader keeps dbt from writing */
    /* Leaves an ADBC connection that cannot write, where the engine can see to that. */
    Error *(*connect)(Connection *connection);
    void (*disconnect)(Connection *connection); /* also after `connect` failed */
    /* Rows of database, schema, table_name, whether it is a view, and whether it is in the database
     * that the connection uses. */
    const char *tables_sql;
    Error *(*columns)(Connection *connection, const Sql *from, TableColumns *out);
    /* After a query failed to start: true if the cause is gone, so that it can be tried again. */
    bool (*mend)(Connection *connection, const char *sql, const char *complaint);
    Error *(*explain)(Connection *connection, const char *complaint); /* with code and hint */
} Dialect;

extern const Dialect duckdb_dialect;
