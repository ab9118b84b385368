/* Names as users write them, matched against the engine's catalog. An exact match wins, then the
 * only one in another case. An unknown name is ERR_NOT_FOUND, with the nearest as its hint. */
#pragma once

#include "warehouse/query.h"

typedef struct {
    Relation relation; /* as the catalog spells it */
    bool is_view;
    TableColumns columns;
} Table;

/* name, schema.name or database.schema.name; a part may be in double quotes or backticks. */
MUST_USE Error *relation_parse(Arena *arena, const char *text, Relation *out);
/* With no schema: the profile's schema, or else the only one that has such a table. */
MUST_USE Error *catalog_table(Connection *connection, Relation wanted, Table *out);
/* Of anything that can follow FROM: a relation, read_csv(…), or an aliased subquery. Reads no
 * rows. */
MUST_USE Error *catalog_columns(Connection *connection, const Sql *from, TableColumns *out);
/* {column: class}, from the tag dataq_classification; NULL on an engine without tags. If they
 * cannot be read, EVERY_COLUMN is restricted and the call gets a note. */
#define EVERY_COLUMN "*"
Json *catalog_tags(Connection *connection, Relation wanted);
MUST_USE Error *column_find(Arena *arena, const TableColumns *columns, const char *name,
                            const TableColumn **out);
