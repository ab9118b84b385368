/* dbt jobs that leave their artifacts in <artifacts_uri>/<job>/latest. */
#include <string.h>

#include "artifacts/snapshot.h"
#include "automation/provider.h"
#include "base/first.h"
#include "base/http.h"
#include "base/text.h"

enum { NAMED_FAILURES = 5 };

/* Names the nodes and not their messages, which can quote data. NULL if none failed. */
static const char *failures_in(Arena *arena, const Json *results)
{
    Strings named = {0};
    size_t count = 0;
    EACH_ITEM (result, results) {
        const char *status = json_str(result, "status");
        if ((text_is_nocase(status, "error") || text_is_nocase(status, "fail") ||
             text_is_nocase(status, "runtime error")) &&
            count++ < NAMED_FAILURES)
            PUSH(arena, &named, FIRST_OF(json_str(result, "unique_id"), "?"));
    }
    return count ? arena_printf(arena, "%zu failed: %s%s", count, text_join(arena, &named, ", "),
                                count > named.count ? ", ..." : "")
                 : NULL;
}

static Error *read_job(Call *call, Poll *poll, const char *folder, const char *job)
{
    static const char *const name = "run_results.json";
    Arena *arena = call->arena;
    ObjectRoot *root;
    Objects found;
    ObjectAccess access = objects_access(poll->config, poll->secret);
    TRY(objects_open(arena, folder, &access, &root));
    TRY(objects_find(call, root, &name, 1, &found));
    if (!found.count)
        return fail(arena, ERR_NOT_FOUND, "%s has no %s", objects_location(root), name);
    AUTO(arena_release) Arena scratch = {0};
    ObjectRead read = {.object = found.items, .into = &scratch};
    objects_read(call, root, &read, 1);
    TRY(read.error);
    Json *file;
    if (json_parse(json_doc(&scratch), read.bytes, read.length, &file))
        file = NULL;
    const Json *metadata = json_get(file, "metadata"), *results = json_get(file, "results");
    if (!json_str(metadata, "invocation_id") || !yyjson_mut_is_arr((Json *)results))
        return fail(arena, ERR_FAILED, "%s is cut short, or not dbt's results",
                    found.items->location);
    const char *command = json_str(json_get(file, "args"), "which");
    if (!command_executes(command)) /* they all read "success", whatever the build before did */
        return labelled(fail(arena, ERR_FAILED,
                             "%s is from dbt's \"%s\", which runs nothing: save the build's "
                             "results before a later command replaces them",
                             found.items->location, command),
                        NOTHING_RAN);
    const char *failures = failures_in(arena, results);
    PUSH(arena, &poll->runs,
         (PipelineRun){.pipeline = job,
                       .run_id = arena_strdup(arena, json_str(metadata, "invocation_id")),
                       .status = failures ? "failed" : "succeeded",
                       .started_at =
                           arena_strdup(arena, json_str(metadata, "invocation_started_at")),
                       .finished_at = arena_strdup(arena, json_str(metadata, "generated_at")),
                       .reason = failures,
                       .artifacts = root});
    return NULL;
}

static Error *poll_jobs(Call *call, Poll *poll)
{
    Arena *arena = call->arena;
    const char *base = url_base(arena, FIRST_OF(json_str(poll->config, "artifacts_uri"), ""));
    if (text_starts(base, "file://")) {
        base += strlen(text_starts(base, "file://localhost/") ? "file://localhost" : "file://");
        base = FIRST_OF(text_percent_decode(arena, base, strlen(base)), base);
    }
    Strings jobs = json_strings(arena, json_get(poll->config, "jobs"));
    Error *first = NULL;
    for (size_t i = 0; i < jobs.count; i++) {
        Error *error = read_job(
            call, poll, arena_printf(arena, "%s/%s/latest", base, jobs.items[i]), jobs.items[i]);
        first = first ? first : error;
    }
    return first;
}

static const char *const statuses[][2] = {{"success", "succeeded"},
                                          {"succeeded", "succeeded"},
                                          {"pass", "succeeded"},
                                          {"error", "failed"},
                                          {"fail", "failed"},
                                          {"failed", "failed"},
                                          {NULL}};

const Provider dbt_provider = {
    .name = "dbt",
    .secret_setting = "dbt_webhook_secret",
    .signs = true,
    .resource = "project_name",
    .config_key = "project_name",
    .event = {"job_name", "invocation_id", "status", "started_at", "finished_at", "error"},
    .statuses = statuses,
    .poll = poll_jobs,
};
