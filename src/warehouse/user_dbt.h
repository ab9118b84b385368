/* What warehouses need of the user's dbt, whose folder lies below this one. */
#pragma once

#include "base/call.h"

typedef struct {
    /* A file of plumbline's own Python environment or else dbt's, by its path below site-packages.
     * If there is none, `*python` is the interpreter to install it with, or NULL. */
    const char *(*installed_file)(Arena *arena, const char *path, const char **python);
    /* Gives {columns: [{name, type, kind}], rows}. */
    Error *(*query)(Call *call, const char *target, const char *sql, size_t most_rows,
                    double timeout, Json **out);
} UserDbt;

extern const UserDbt *user_dbt; /* set at start-up */
