/* The report of a command: its verdict, from dbt's results and never from the exit code alone. */
#pragma once

#include "dbt/command.h"

/* `results` is the list in this invocation's file of results, or NULL if it wrote none. */
Json *dbt_report(Call *call, const DbtCommand *command, const DbtOutput *output,
                 const Json *results, double seconds);
/* When dbt was not started at all. */
Json *dbt_report_not_run(Call *call, const DbtCommand *command, const char *status,
                         const char *why);

/* Of a node in a report: it failed, or it warned. */
bool dbt_node_has_problem(const Json *node);

/* The summary, errors, troubled nodes and SQL of a report, for reading. */
const char *dbt_report_text(Arena *arena, const Json *report);
