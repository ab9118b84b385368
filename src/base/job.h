/* Work that may outlast the request that started it.
 *
 *     Job *job;
 *     TRY(job_start(call, &(JobPlan){.work = run_suite}, &job));
 *     if (job_wait(job, call, 45))
 *         return job_result(job, call, out);
 *     ... reply with job_announce(job) ...
 *
 * A Job pointer lasts as long as the arena of the call that obtained it. */
#pragma once

#include "base/call.h"

typedef struct Job Job;

typedef struct {
    /* Runs on a thread of its own. Its call has the starter's door, tool, arguments and caller,
     * and its own arena, progress and cancellation. */
    Error *(*work)(Call *call, const Json *input, Json **out);
    const Json *input; /* copied; may be NULL */
    /* While a job of the same caller runs under this key, it is joined instead. May be NULL. */
    const char *key;
} JobPlan;

typedef enum { JOB_WORKING, JOB_COMPLETED, JOB_FAILED, JOB_CANCELLED } JobState;

typedef struct {
    JobState state;
    const char *operation;   /* of the call that started it; may be NULL */
    double done, total;      /* its last progress */
    const char *message;     /* NULL before any progress */
    double created, updated; /* since the epoch */
} JobStatus;

/* ERR_LIMIT if 64 jobs are running. The job goes on whether or not anyone waits. */
MUST_USE Error *job_start(Call *call, const JobPlan *plan, Job **out);
/* The job's id, which cannot be guessed. */
const char *job_id(const Job *job);
/* The same, for giving to the caller. Only an announced job is kept once it has ended: the latest
 * 100 are. */
const char *job_announce(Job *job);
/* ERR_NOT_FOUND also if the job is another caller's. */
MUST_USE Error *job_find(Call *call, const char *id, Job **out);
/* The job that a call is the work of, or NULL. */
Job *job_of(const Call *call);

/* Passes the job's progress and log on to `waiter`. False if the job is still working after
 * `seconds` (which may be INFINITY), or once the waiter is cancelled. */
bool job_wait(Job *job, const Call *waiter, double seconds);
JobStatus job_status(Job *job, Arena *arena);
/* Of an ended job: gives `call` a copy of its result or error, texts, notes and exit status. */
MUST_USE Error *job_result(Job *job, Call *call, Json **out);

/* These only ask; job_wait sees the job end. */
void job_cancel(Job *job);
/* For a cancelled waiter: cancels the job unless it was announced or another call waits for it. */
void job_abandon(Job *job);

/* For a time limit that asking after the job renews: clock_steady() at the latest job_find or
 * joining job_start, else 0. */
double job_asked_at(Job *job);

/* Cancels every job and waits for them all. For the way out of the program. */
void jobs_stop(void);
