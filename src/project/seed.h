/* The columns of a seed. */
#pragma once

#include "project/index.h"

/* As dbt reads them: the first row, with the configured delimiter. Gives NULL, or why that row is
 * no header; then there are no columns. */
const char *seed_columns(Arena *arena, const ProjectIndex *index, const ProjectNode *seed,
                         Strings *out);
