/* A job's report as a tool's reply. */
#pragma once

#include "base/job.h"

/* Waits as long as the door allows, then gives the report, or says that dbt is still running. */
MUST_USE Error *reply_with_job(Call *call, Job *job, Json **out);
