#include <inttypes.h>

#include "analysis/failing_rows.h"
#include "base/text.h"
#include "dbt/report.h"
#include "dbt/worker.h"
#include "quality/dbt_history.h"
#include "registry/handler.h"
#include "tools/dbt/reply.h"
#include "warehouse/turn.h"

enum { DEFAULT_TIMEOUT = 300 };

static const char *unless_blank(const char *text)
{
    return text && *text ? text : NULL;
}

/* The five tools share these arguments, though none declares them all. */
static DbtRequest request_of(const Call *call, const char *verb)
{
    const Json *args = call->args;
    return (DbtRequest){
        .verb = dbt_verb(verb),
        .models = json_str(args, "models"),
        .exclude = json_str(args, "exclude"),
        .target = unless_blank(json_str(args, "target")),
        .state = unless_blank(json_str(args, "state")),
        .vars = json_get(args, "vars"),
        .full_refresh = json_true(args, "full_refresh"),
        .defer = json_true(args, "defer"),
        .fail_fast = json_true(args, "fail_fast"),
        .changed = json_true(args, "changed"),
        .timeout = json_real(args, "timeout", call->door == DOOR_CLI ? 0 : DEFAULT_TIMEOUT),
    };
}

static bool judged_any_data(const DbtCommand *command, const Json *report)
{
    if (!command->has_results || command->request.verb->only_compiles)
        return false;
    EACH_ITEM (node, json_get(report, "nodes")) {
        const char *id = json_str(node, "unique_id");
        if (text_starts(id, "test.") || text_starts(id, "unit_test.") || text_starts(id, "source."))
            return true;
    }
    return false;
}

static Error *follow_up_on_tests(Call *call, const DbtCommand *command, Json *report)
{
    const Snapshot *snapshot = NULL;
    TRY(snapshot_current(call->arena, command->setup.project->target_dir.path, &snapshot));
    add_failing_rows(call, snapshot, command->request.target, json_get(report, "nodes"));
    return history_record_dbt(call, snapshot, command->setup.target->name);
}

static Error *run_command(Call *call, const Json *input, Json **out)
{
    DbtRequest request = request_of(call, json_str(input, "verb"));
    AUTO(turn_end) Turn turn = {0};
    call_progress(call, 0, 0, "waiting for its turn");
    const char *job =
        arena_printf(call->arena, "dbt %s (job %s)", request.verb->name, job_id(job_of(call)));
    Error *cancelled = dbt_lock_project(call);
    cancelled = cancelled ? cancelled : turn_for_dbt(call, job, &turn);
    /* Again, since the profile and the last command may have changed during the wait. */
    DbtCommand command;
    TRY(dbt_command_prepare(call, &request, &command));
    if (cancelled) {
        *out = dbt_report_not_run(call, &command, "cancelled", "the command was cancelled first");
        return NULL;
    }
    TRY(dbt_command_run(call, &command, out));
    Error *error =
        judged_any_data(&command, *out) ? follow_up_on_tests(call, &command, *out) : NULL;
    if (error)
        call_note(call, "These results did not enter the quality history: %s", error->message);
    resources_changed("dbt");
    return NULL;
}

/* A repeated request joins the command that is under way, unless a file has changed since. */
static const char *key_of(Call *call, const char *verb)
{
    const ProjectIndex *index = NULL;
    if (project_index(call->arena, &index))
        return NULL;
    return arena_printf(call->arena, "%s %" PRIu64 " %s", verb, index->signature,
                        json_text(call->arena, call->args));
}

static Error *start_command(Call *call, const char *verb, Json **out)
{
    DbtRequest request = request_of(call, verb);
    DbtCommand command;
    TRY(dbt_command_prepare(call, &request, &command));
    Json *input = json_object(call->doc);
    json_put_str(call->doc, input, "verb", verb);
    JobPlan plan = {run_command, input, key_of(call, verb)};
    Job *job = NULL;
    TRY(job_start(call, &plan, &job));
    return reply_with_job(call, job, out);
}

Error *tool_dbt_run(Call *call, Json **out)
{
    return start_command(call, "run", out);
}

Error *tool_dbt_test(Call *call, Json **out)
{
    return start_command(call, "test", out);
}

Error *tool_dbt_compile(Call *call, Json **out)
{
    return start_command(call, "compile", out);
}

Error *tool_dbt_build(Call *call, Json **out)
{
    return start_command(call, "build", out);
}

Error *tool_dbt_command(Call *call, Json **out)
{
    return start_command(call, arg_str(call, "command"), out);
}

Error *tool_dbt_job(Call *call, Json **out)
{
    Job *job = NULL;
    TRY(job_find(call, arg_str(call, "job_id"), &job));
    if (!text_starts(job_status(job, call->arena).operation, "dbt_"))
        return fail(call->arena, ERR_NOT_FOUND, "job %s is no dbt command", job_id(job));
    if (arg_bool(call, "cancel"))
        job_cancel(job);
    return reply_with_job(call, job, out);
}

bool toolset_dbt_available(Arena *arena)
{
    FoundPath project;
    Error *error = project_locate(arena, &project);
    return !error || error->code != ERR_NOT_FOUND;
}

void toolset_dbt_start(Door door)
{
    (void)door;
    dbt_warm_up();
}

void toolset_dbt_stop(void)
{
    dbt_shut_down();
}
