/* The one path for a pipeline's run, whether an event or a poll brought it. */
#pragma once

#include "auth/gate.h"
#include "automation/provider.h"

/* Records the run and, the first time that it has succeeded, queues the suites that are bound to
 * it, adding their number to `triggered`. Recording it again changes nothing. */
MUST_USE Error *pipeline_record(Call *call, const char *connection_id, const PipelineRun *run,
                                int64_t *triggered);

/* [{code, message, other_envs}]: why an enabled binding may never fire. */
MUST_USE Error *binding_warnings(Call *call, const Json *binding, Json **out);

#define STARTED_RUNS " FROM run WHERE once_key = pipeline_run.id AND "
#define PIPELINE_RUN_COLUMNS                                                                       \
    " provider, pipeline_or_dag_id AS pipeline, env, provider_run_id, status, started_at,"         \
    " finished_at, failure_reason,"                                                                \
    " (SELECT json_object('run_id', run.id, 'status', run.status)" STARTED_RUNS SUITE_VISIBLE(     \
        "suite_id") "  ORDER BY run.seq DESC LIMIT 1) AS [dq_run:json],"                           \
                    " EXISTS (SELECT 1" STARTED_RUNS                                               \
                    "NOT" SUITE_VISIBLE("suite_id") ") AS [dq_run_restricted:bool] "
#define BINDING_COLUMNS                                                                            \
    " id, provider, pipeline_or_dag_id, env, suite_id, enabled AS [enabled:bool] "
