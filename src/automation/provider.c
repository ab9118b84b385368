#include "automation/provider.h"

#include <string.h>

#include "base/text.h"

enum { LONGEST_ID = 256 };

const Provider *const providers[] = {&adf_provider, &airflow_provider, &dbt_provider, NULL};

const Provider *provider_named(const char *name)
{
    for (size_t i = 0; providers[i]; i++)
        if (text_is(name, providers[i]->name))
            return providers[i];
    return NULL;
}

static Error *read_id(Arena *arena, const Json *object, const char *key, const char **id)
{
    *id = json_str(object, key);
    size_t length = *id ? strlen(*id) : 0;
    if (!length || length != yyjson_mut_get_len(json_get(object, key)) ||
        utf8_count(*id, length) > LONGEST_ID)
        return fail(arena, ERR_INVALID, "%s must be text of 1 to %d characters", key, LONGEST_ID);
    return NULL;
}

Error *provider_read_run(Arena *arena, const Provider *provider, const RunKeys *keys,
                         const Json *object, PipelineRun *out)
{
    *out = (PipelineRun){.started_at = json_str(object, keys->started_at),
                         .finished_at = json_str(object, keys->finished_at),
                         .reason = json_str(object, keys->reason)};
    TRY(read_id(arena, object, keys->pipeline, &out->pipeline));
    TRY(read_id(arena, object, keys->run_id, &out->run_id));
    Strings known = {0};
    for (const char *const(*pair)[2] = provider->statuses; (*pair)[0]; pair++) {
        PUSH(arena, &known, (*pair)[0]);
        if (text_is_nocase(json_str(object, keys->status), (*pair)[0])) {
            out->status = (*pair)[1];
            return NULL;
        }
    }
    return fail(arena, ERR_INVALID, "%s must be one of: %s", keys->status,
                text_join(arena, &known, ", "));
}

Error *poll_add_runs(Call *call, Poll *poll, const Provider *provider, const RunKeys *keys,
                     const Json *list)
{
    if (!yyjson_mut_is_arr((Json *)list))
        return fail(call->arena, ERR_CONFIG, "the server's answer is not a list of runs");
    EACH_ITEM (item, list) {
        PipelineRun run;
        Error *error = provider_read_run(call->arena, provider, keys, item, &run);
        if (error)
            log_line(LOG_WARNING, "a run from %s was left out: %s", provider->name, error->message);
        else
            PUSH(call->arena, &poll->runs, run);
    }
    return NULL;
}
