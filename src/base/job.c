#include "base/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/caller.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/text.h"
#include "base/thread.h"

enum { MOST_RUNNING = 64, MOST_KEPT = 100, MESSAGE_BYTES = 256 };
static const double GLANCE_SECONDS = 0.05;

typedef struct Waiter {
    const Call *call;
    struct Waiter *next;
} Waiter;

struct Job {
    Arena kept;    /* its names and its outcome */
    Arena working; /* released when the work ends */
    const char *id, *key, *owner;
    JobPlan plan;
    Call call;
    atomic_bool cancelled;

    /* A listener may block on a slow client, so it is called under this mutex alone. */
    pthread_mutex_t waiters_mutex;
    Waiter *waiters;

    /* Under `mutex`. */
    Job *next;
    size_t references;
    bool announced;
    double asked_at;
    JobStatus status;
    char message[MESSAGE_BYTES];

    /* Set once, before the state leaves JOB_WORKING. */
    Call reply;
    Json *result;
    Error *error;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static Job *jobs; /* newest first */
static size_t running;

static void drop_unwanted(void)
{
    size_t kept = 0;
    for (Job **place = &jobs; *place;) {
        Job *job = *place;
        if (job->status.state == JOB_WORKING || job->references ||
            (job->announced && ++kept <= MOST_KEPT)) {
            place = &job->next;
            continue;
        }
        *place = job->next;
        pthread_mutex_destroy(&job->waiters_mutex);
        arena_release(&job->kept);
        free(job);
    }
}

static void let_go(void *handle)
{
    Job *job = handle;
    LOCKED(&mutex);
    job->references--;
    drop_unwanted();
}

static Job *hold(Call *call, Job *job)
{
    job->references++;
    arena_defer(call->arena, let_go, job);
    return job;
}

static void record_progress(Job *job, double done, double total, const char *message)
{
    LOCKED(&mutex);
    job->status.done = done;
    job->status.total = total;
    job->status.updated = clock_now();
    if (message) {
        int length = (int)utf8_fit(message, strlen(message), MESSAGE_BYTES - 1);
        snprintf(job->message, MESSAGE_BYTES, "%.*s", length, message);
        job->status.message = job->message;
    }
}

static void pass_on_progress(void *context, double done, double total, const char *message)
{
    Job *job = context;
    record_progress(job, done, total, message);
    LOCKED(&job->waiters_mutex);
    for (const Waiter *waiter = job->waiters; waiter; waiter = waiter->next)
        call_progress(waiter->call, done, total, message);
}

static void pass_on_log(void *context, LogLevel level, const char *message)
{
    Job *job = context;
    LOCKED(&job->waiters_mutex);
    for (const Waiter *waiter = job->waiters; waiter; waiter = waiter->next)
        if (waiter->call->listener.log)
            waiter->call->listener.log(waiter->call->listener.context, level, message);
}

/* Copies all that a handler hands back. */
static Error *copy_reply(Call *to, Json **result_to, const Call *from, const Json *result,
                         const Error *error)
{
    to->text = arena_strdup(to->arena, from->text);
    to->display = arena_strdup(to->arena, from->display);
    to->exit_status = from->exit_status;
    for (size_t i = 0; i < from->notes.count; i++)
        call_note(to, "%s", from->notes.items[i]);
    *result_to = result ? json_copy(to->doc, result) : NULL;
    Error *copy = error_copy(to->arena, error);
    if (error && error->detail)
        copy->detail = json_copy(to->doc, error->detail);
    return copy;
}

static void *run(void *context)
{
    Job *job = context;
    Json *result = NULL;
    Error *error = job->plan.work(&job->call, job->plan.input, &result);
    job->reply = call_new(&job->kept, job->call.door);
    job->error = copy_reply(&job->reply, &job->result, &job->call, error ? NULL : result, error);
    arena_release(&job->working);

    LOCKED(&mutex);
    job->status.state = !job->error                         ? JOB_COMPLETED
                        : job->error->code == ERR_CANCELLED ? JOB_CANCELLED
                                                            : JOB_FAILED;
    job->status.updated = clock_now();
    running--;
    pthread_cond_broadcast(&one_ended);
    drop_unwanted();
    return NULL;
}

static Job *job_new(const Call *starter, const JobPlan *plan)
{
    Job *job = calloc(1, sizeof *job);
    if (!job)
        bug("out of memory");
    pthread_mutex_init(&job->waiters_mutex, NULL);
    job->id = random_uuid(&job->kept);
    job->key = arena_strdup(&job->kept, plan->key);
    job->owner = arena_strdup(&job->kept, caller_id(starter->caller));
    job->status.operation = arena_strdup(&job->kept, starter->operation);
    job->status.created = job->status.updated = clock_now();

    Call *call = &job->call;
    *call = call_new(&job->working, starter->door);
    call->caller = caller_copy(call->arena, starter->caller);
    call->cancelled = &job->cancelled;
    call->listener = (Listener){pass_on_progress, pass_on_log, job};
    call->tool = starter->tool;
    call->operation = job->status.operation;
    call->declared = starter->declared ? json_copy(call->doc, starter->declared) : NULL;
    call->args = starter->args ? json_copy(call->doc, starter->args) : NULL;
    job->plan.work = plan->work;
    job->plan.input = plan->input ? json_copy(call->doc, plan->input) : NULL;
    return job;
}

Error *job_start(Call *call, const JobPlan *plan, Job **out)
{
    LOCKED(&mutex);
    for (Job *job = jobs; job; job = job->next)
        if (job->status.state == JOB_WORKING && !job->cancelled && text_is(job->key, plan->key) &&
            text_is(job->owner, caller_id(call->caller))) {
            job->asked_at = clock_steady();
            *out = hold(call, job);
            return NULL;
        }
    if (running >= MOST_RUNNING)
        return hint(
            fail(call->arena, ERR_LIMIT, "%d jobs are running, which is the limit", MOST_RUNNING),
            "Try again when one has ended.");
    Job *job = job_new(call, plan);
    job->next = jobs;
    jobs = job;
    running++;
    *out = hold(call, job);
    pthread_detach(thread_start(run, job));
    return NULL;
}

const char *job_id(const Job *job)
{
    return job->id;
}

const char *job_announce(Job *job)
{
    LOCKED(&mutex);
    job->announced = true;
    return job->id;
}

Error *job_find(Call *call, const char *id, Job **out)
{
    LOCKED(&mutex);
    for (Job *job = jobs; job; job = job->next)
        if (secrets_equal(job->id, id) && text_is(job->owner, caller_id(call->caller))) {
            job->asked_at = clock_steady();
            *out = hold(call, job);
            return NULL;
        }
    return hint(fail(call->arena, ERR_NOT_FOUND, "there is no job %s", id),
                "A job is known only to the server that started it, while that runs.");
}

Job *job_of(const Call *call)
{
    return call->listener.progress == pass_on_progress ? call->listener.context : NULL;
}

static void start_listening(Job *job, Waiter *waiter)
{
    AUTO(arena_release) Arena scratch = {0};
    LOCKED(&job->waiters_mutex);
    waiter->next = job->waiters;
    job->waiters = waiter;
    JobStatus status = job_status(job, &scratch);
    if (status.state == JOB_WORKING && status.message)
        call_progress(waiter->call, status.done, status.total, status.message);
}

static void stop_listening(Job *job, const Waiter *waiter)
{
    LOCKED(&job->waiters_mutex);
    Waiter **place = &job->waiters;
    while (*place != waiter)
        place = &(*place)->next;
    *place = waiter->next;
}

static bool await_end(const Job *job, const Call *waiter, double seconds)
{
    double deadline = clock_steady() + seconds;
    LOCKED(&mutex);
    while (job->status.state == JOB_WORKING) {
        double left = deadline - clock_steady();
        if (left <= 0 || call_cancelled(waiter))
            return false;
        cond_wait_for(&one_ended, &mutex, left < GLANCE_SECONDS ? left : GLANCE_SECONDS);
    }
    return true;
}

bool job_wait(Job *job, const Call *waiter, double seconds)
{
    Waiter entry = {.call = waiter};
    start_listening(job, &entry);
    bool ended = await_end(job, waiter, seconds);
    stop_listening(job, &entry);
    return ended;
}

JobStatus job_status(Job *job, Arena *arena)
{
    LOCKED(&mutex);
    JobStatus status = job->status;
    status.message = arena_strdup(arena, status.message);
    return status;
}

Error *job_result(Job *job, Call *call, Json **out)
{
    if (job_status(job, call->arena).state == JOB_WORKING)
        bug("a job has no result while it works");
    return copy_reply(call, out, &job->reply, job->result, job->error);
}

void job_cancel(Job *job)
{
    job->cancelled = true;
}

static bool is_announced(const Job *job)
{
    LOCKED(&mutex);
    return job->announced;
}

void job_abandon(Job *job)
{
    LOCKED(&job->waiters_mutex);
    if (!job->waiters && !is_announced(job))
        job_cancel(job);
}

double job_asked_at(Job *job)
{
    LOCKED(&mutex);
    return job->asked_at;
}

void jobs_stop(void)
{
    LOCKED(&mutex);
    for (Job *job = jobs; job; job = job->next)
        job_cancel(job);
    while (running)
        pthread_cond_wait(&one_ended, &mutex);
}
