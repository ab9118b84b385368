/* Scores, and the pieces of SQL that they share. */
#pragma once

#include "base/call.h"

/* Each of these reads columns named passed, warned, failed and critical. */
#define EVALUATED "(passed + warned + failed + critical)"
#define HEALTH_SCORE "round(100 - 50 * (0.5 * warned + failed + 2 * critical) / " EVALUATED ", 1)"

#define RUN_MILLISECONDS                                                                           \
    "CAST(round((julianday(coalesce(finished_at, @now)) - julianday(started_at)) * 864e5) AS "     \
    "INTEGER)"

/* The six counts, over results with a column named status. */
#define STATUS_COUNTS                                                                              \
    " count(*) FILTER (WHERE status = 'pass') AS passed,"                                          \
    " count(*) FILTER (WHERE status = 'warn') AS warned,"                                          \
    " count(*) FILTER (WHERE status = 'fail') AS failed,"                                          \
    " count(*) FILTER (WHERE status = 'critical') AS critical,"                                    \
    " count(*) FILTER (WHERE status = 'skip') AS skipped,"                                         \
    " count(*) FILTER (WHERE status = 'error') AS errored "

/* Joins the suite `s` to `r`, its latest run on its present target. */
#define WITH_LATEST_RUN                                                                            \
    " LEFT JOIN run r ON r.seq = (SELECT seq FROM run WHERE suite_id = s.id"                       \
    "   AND created_at >= s.retargeted_at ORDER BY created_at DESC, seq DESC LIMIT 1) "

#define RUNS_AS_TALLY                                                                              \
    " SELECT substr(created_at, 1, 10), status, suite_id, 1, passed, warned, failed, critical,"    \
    "   skipped, errored FROM run "
/* A table like run_tally, of the runs from the time $1 until before $2. Whole days come from the
 * tally, and the two days at the ends from the runs. */
#define TALLY_BETWEEN                                                                              \
    " (SELECT * FROM run_tally WHERE day > substr($1, 1, 10) AND day < substr($2, 1, 10)"          \
    " UNION ALL" RUNS_AS_TALLY                                                                     \
    "   WHERE created_at >= $1 AND created_at < min($2, substr($1, 1, 10) || 'U')"                 \
    " UNION ALL" RUNS_AS_TALLY "   WHERE created_at >= max(substr($2, 1, 10), substr($1, 1, 10) "  \
    "|| 'U') AND created_at < $2) "

/* {health_score, pass_rate, total_runs, checks_evaluated, error_count, skip_count} over the
 * caller's suites, between two moments. */
MUST_USE Error *score_between(Call *call, double from, double until, Json **out);
/* [{day, succeeded, failed}], for each UTC date between them. */
MUST_USE Error *run_trend(Call *call, double from, double until, Json **out);
/* The caller's suites whose latest run is final, worst first. */
MUST_USE Error *suite_scores(Call *call, Json **out);
