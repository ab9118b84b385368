/* The SQL that Jinja issues during a guarded compile. */
#pragma once

#include "dbt/invoke.h"

/* Judges the worker's {sql, run}. dbt's connection can write, and read any file, so a stranger's
 * statement runs on one of ours if the engine has a driver here: then `answer` gains `columns` and
 * `rows`. */
MUST_USE Error *dbt_judge_statement(Call *call, const DbtInvocation *invocation,
                                    const Json *question, Json *answer);
