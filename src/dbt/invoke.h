/* One invocation of dbt, through the warm worker or as a plain program. */
#pragma once

#include "dbt/output.h"
#include "dbt/setup.h"

typedef enum {
    DBT_UNGUARDED,
    DBT_GUARD_STATEMENTS, /* whatever SQL the Jinja issues must only read */
    DBT_GUARD_INLINE,     /* and the --inline Jinja is a stranger's */
    DBT_GUARD_QUERY,      /* the SQL of --inline-direct is rolled back, and its rows kept exact */
} DbtGuard;

typedef struct {
    const DbtSetup *setup;
    Strings args;   /* after the program's name */
    double timeout; /* 0: none. In a job, asking after it starts the time anew */
    DbtGuard guard;
} DbtInvocation;

/* The caller holds dbt's turn. Only failing to start and a guard's refusal are errors; `output`
 * tells how dbt ended. */
MUST_USE Error *dbt_invoke(Call *call, const DbtInvocation *invocation, DbtOutput *output);
