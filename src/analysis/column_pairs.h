/* Column lineage along one edge between two tables. */
#pragma once

#include "analysis/lineage.h"

/* [[upstream column, downstream column]], across ephemeral models; NULL unless all are known. Joins
 * and filters make no pair. */
MUST_USE Error *column_pairs(Call *call, Lineage *lineage, const char *upstream_id,
                             const char *downstream_id, Json **out);
