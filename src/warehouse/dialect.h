/* All that differs between engines. Nothing outside a dialect asks which engine it is on. */
#pragma once

#include "warehouse/query.h"

typedef struct Dialect {
    const char *name; /* of its dbt adapter */
    SqlStyle style;

    /* The rest is for src/warehouse alone. */
    bool locks_file; /* a reader keeps dbt from writing */
    /* Leaves an ADBC connection that cannot write, where the engine can see to that. */
    Error *(*connect)(Connection *connection, const Datasource *source);
    void (*disconnect)(Connection *connection);
    /* Rows of database, schema, name and whether it is a view. */
    const char *tables_sql;
    Error *(*columns)(Connection *connection, const Sql *from, TableColumns *out);
    /* The engine's complaint, as an error with its code and its mend. */
    Error *(*explain_error)(Connection *connection, const char *message);
} Dialect;

extern const Dialect duckdb_dialect;

const Dialect *dialect_named(const char *name); /* NULL if there is none */
