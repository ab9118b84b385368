#include "dbt/invoke.h"

#include "base/clock.h"
#include "base/job.h"
#include "base/setting.h"
#include "base/text.h"
#include "dbt/statements.h"
#include "dbt/worker.h"

static const double GLANCE_SECONDS = 0.05;

typedef struct {
    Call *call;
    const DbtInvocation *invocation;
    DbtOutput *output;
    double started;
    Error *refusal;
} Run;

static DbtEnd reason_to_stop(const Run *run)
{
    if (call_cancelled(run->call))
        return DBT_CANCELLED;
    Job *job = job_of(run->call);
    double asked = job ? job_asked_at(job) : 0;
    double since = asked > run->started ? asked : run->started;
    double timeout = run->invocation->timeout;
    return timeout > 0 && clock_steady() - since > timeout ? DBT_TIMED_OUT : DBT_EXITED;
}

/* Gathers output until the worker, if this is one, has a message, or the process has ended. */
static Json *follow(Run *run, Process *process, bool is_worker)
{
    for (;;) {
        if (run->output->end == DBT_EXITED &&
            (run->output->end = reason_to_stop(run)) != DBT_EXITED)
            process_interrupt(process);
        ProcessLine line;
        ProcessEvent event = process_next(process, GLANCE_SECONDS, &line);
        if (event == PROCESS_ENDED) {
            run->output->exit_code = process_exit_code(process);
            return NULL;
        }
        if (event == PROCESS_QUIET)
            continue;
        Json *message = is_worker ? worker_message(run->call->doc, &line) : NULL;
        if (message)
            return message;
        dbt_output_add(run->call, run->output, &line);
    }
}

static Error *run_plain(Run *run)
{
    Arena *arena = run->call->arena;
    const DbtInvocation *invocation = run->invocation;
    if (invocation->guard == DBT_GUARD_INLINE)
        return hint(fail(arena, ERR_FORBIDDEN,
                         "this Jinja needs dbt, and can be run safely only "
                         "by the warm worker, which is not available"),
                    "Use only ref(), source() and var(). The worker needs dbt Core 1.10 to 1.12.");
    if (invocation->guard == DBT_GUARD_QUERY)
        return hint(
            fail(arena, ERR_UNAVAILABLE,
                 "queries on %s go through dbt's warm worker, which is not available",
                 invocation->setup->target->adapter),
            "It needs dbt Core 1.10 to 1.12 with that adapter; set DBT_PATH to its script.");
    Program program = {.argv = ARGV(arena, invocation->setup->program),
                       .folder = invocation->setup->project->dir,
                       .environment = dbt_environment(arena, invocation->setup)};
    for (size_t i = 0; i < invocation->args.count; i++)
        PUSH(arena, &program.argv, invocation->args.items[i]);
    if (invocation->guard == DBT_GUARD_STATEMENTS)
        PUSH(arena, &program.argv, "--no-introspect");
    Process *process = NULL;
    TRY(process_start(arena, &program, &process));
    follow(run, process, false);
    return NULL;
}

static void answer_guard(Run *run, Process *worker, const Json *question)
{
    Json *answer = json_object(run->call->doc);
    Error *error = dbt_judge_statement(run->call, run->invocation, question, answer);
    run->refusal = run->refusal ? run->refusal : error;
    json_put_bool(run->call->doc, answer, "admitted", !error);
    worker_send(worker, answer);
}

static void send_command(const Run *run, Process *worker)
{
    static const char *const GUARDS[] = {"none", "statements", "inline", "query"};
    JsonDoc *doc = run->call->doc;
    Json *command = json_object(doc);
    json_put(doc, command, "args", json_string_array(doc, &run->invocation->args));
    json_put_str(doc, command, "guard", GUARDS[run->invocation->guard]);
    worker_send(worker, command);
}

static void take_last_output(Run *run, Process *worker)
{
    ProcessLine line;
    while (process_next(worker, 0, &line) == PROCESS_LINE)
        dbt_output_add(run->call, run->output, &line);
}

/* Gives what is to become of the worker. `output->warm` says whether the command was begun. */
static WorkerFate converse(Run *run, Worker worker)
{
    bool ready = worker.is_ready;
    if (ready)
        send_command(run, worker.process);
    for (Json *message; (message = follow(run, worker.process, true));) {
        const char *kind = json_str(message, "plumbline");
        bool stopping = run->output->end != DBT_EXITED;
        if (text_is(kind, "ready") && !stopping) {
            ready = true;
            send_command(run, worker.process);
        } else if (text_is(kind, "started")) {
            run->output->warm = true;
        } else if (text_is(kind, "table")) {
            yyjson_mut_obj_remove_key(message, "plumbline");
            run->output->table = message;
        } else if (text_is(kind, "guard")) {
            answer_guard(run, worker.process, message);
        } else if (text_is(kind, "refused") && !run->refusal) {
            run->refusal = fail(run->call->arena, ERR_FORBIDDEN, "%s", json_str(message, "reason"));
        } else if (text_is(kind, "exited")) {
            run->output->exit_code = (int)json_int(message, "code", 1);
            take_last_output(run, worker.process);
            return stopping ? WORKER_REPLACE : WORKER_KEEP;
        }
    }
    bool declined = !ready && process_exit_code(worker.process) < 128;
    return declined && run->output->end == DBT_EXITED ? WORKER_UNFIT : WORKER_REPLACE;
}

/* A worker that was killed while idle, or found its packages changed, ends without beginning the
 * command, so a second one may safely be tried. */
static bool run_warm(Run *run)
{
    Worker worker;
    for (int tries = 0; tries < 2 && worker_take(run->invocation->setup, &worker); tries++) {
        worker_return(run->invocation->setup, converse(run, worker));
        if (run->output->warm || run->output->end != DBT_EXITED)
            return true;
        for (size_t i = 0; i < run->output->lines.count; i++)
            log_line(LOG_DEBUG, "dbt worker: %s", run->output->lines.items[i].text);
        *run->output = dbt_output_new(run->call->doc);
    }
    return false;
}

Error *dbt_invoke(Call *call, const DbtInvocation *invocation, DbtOutput *output)
{
    *output = dbt_output_new(call->doc);
    Run run = {.call = call, .invocation = invocation, .output = output, .started = clock_steady()};
    /* The command line has no second command to keep dbt warm for. */
    bool wants_worker = call->door != DOOR_CLI || invocation->guard != DBT_UNGUARDED;
    if (wants_worker && setting_bool("dbt_worker") && run_warm(&run))
        return run.refusal;
    return run_plain(&run);
}
