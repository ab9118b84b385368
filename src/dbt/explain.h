/* What it takes to mend a failure in one step. */
#pragma once

#include "dbt/command.h"

/* Adds to the report's errors and troubled nodes, wherever it can tell: file, line, context, hint,
 * near_columns, and what was skipped. `results` is as for dbt_report. */
void dbt_explain(Call *call, const DbtCommand *command, const Json *results, Json *report);
