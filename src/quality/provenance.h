/* Where the columns of a query come from, so that renaming or wrapping one does not unmask it.
 *
 * A provenance is {column: [{table, column, tags?}]}; `tags` are the warehouse's. A null table is
 * the one under test. A column that could not be traced is null, or absent if even its name may
 * come from the data. */
#pragma once

#include "warehouse/catalog.h"

/* The member of a check's sample that holds one. Masking takes it out. */
#define PROVENANCE "provenance"

typedef struct {
    Connection *connection;
    const char *adapter, *sql;
    const TableColumns *result; /* as the engine names them */
    const char *batch_name;     /* what the query calls the table under test; may be NULL */
    const TableColumns *batch;
} TracedQuery;

NEVER_NULL Json *provenance_of_query(JsonDoc *doc, const TracedQuery *query);
/* Each column is its own origin. */
NEVER_NULL Json *provenance_of_table(JsonDoc *doc, const char *table, const Json *tags,
                                     const TableColumns *columns);
