/* The project's dbt target as a connection. */
#pragma once

#include "warehouse/catalog.h"

/* `target` NULL is the default one. An embedded engine may read the project's data files. */
MUST_USE Error *project_connect(Call *call, const char *target, Connection **out);
