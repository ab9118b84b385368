/* The five tools that show or change the active root, and the polling of it. */
#include "artifacts/workspace.h"
#include "base/setting.h"
#include "base/thread.h"
#include "registry/handler.h"
#include "tools/artifacts/answers.h"

static void put_cached(JsonDoc *doc, Json *status, const RootViews *cached)
{
    Json *list = cached->count ? json_put_array(doc, status, "cachedTargets") : NULL;
    for (size_t i = 0; i < cached->count; i++) {
        Json *item = json_add_object(doc, list);
        json_put_str(doc, item, "target", cached->items[i].target);
        json_put_int(doc, item, "loadedAtMs", cached->items[i].loaded_ms);
        json_put_str(doc, item, "versionToken", cached->items[i].snapshot->version_token);
        json_put_int(doc, item, "lastAccessedAtMs", cached->items[i].used_ms);
    }
}

Json *root_state_json(JsonDoc *doc, const RootView *root)
{
    Json *state = json_object(doc);
    json_put_str(doc, state, "target", root->target);
    json_put_str(doc, state, "versionToken", root->snapshot ? root->snapshot->version_token : NULL);
    json_put(doc, state, "loadedAtMs",
             root->snapshot ? yyjson_mut_sint(doc, root->loaded_ms) : NULL);
    json_put_bool(doc, state, "stale", root->stale);
    return state;
}

Json *status_json(Call *call, RootView *root)
{
    JsonDoc *doc = call->doc;
    RootViews cached = {0};
    *root = workspace_status(call->arena, caller_workspace(call), &cached);
    Json *status = root_state_json(doc, root);
    json_put_str(doc, status, "selectedRunId", root->snapshot ? "current" : NULL);
    Json *runs = json_put_array(doc, status, "runs");
    if (root->snapshot) {
        Json *run = json_add_object(doc, runs);
        json_put_str(doc, run, "runId", "current");
        json_put_str(doc, run, "versionToken", root->snapshot->version_token);
        if (root->snapshot->adapter_type)
            json_put_str(doc, status, "warehouse_type",
                         warehouse_type(call->arena, root->snapshot));
        note_left_out_files(call, root->snapshot);
    }
    json_put_str_if(doc, status, "lastRefreshError", root->failure);
    put_cached(doc, status, &cached);
    Json *policy = json_put_object(doc, status, "cachePolicy");
    json_put_int(doc, policy, "maxTargets", setting_int("max_cached_targets"));
    json_put_int(doc, policy, "ttlMs", setting_int("cache_ttl_ms"));
    return status;
}

Error *tool_dbt_tools_status(Call *call, Json **out)
{
    RootView root;
    *out = status_json(call, &root);
    put_notes(call, *out);
    return NULL;
}

Error *tool_dbt_tools_set_target(Call *call, Json **out)
{
    const char *target;
    RootView root;
    TRY(permitted_root(call, arg_str(call, "target"), &target));
    call_progress(call, 0, 100, "looking for artifacts");
    TRY(workspace_bind(call, caller_workspace(call), target, &root));
    call_progress(call, 100, 100, "ready");
    TRY(tool_dbt_tools_status(call, out));
    if (root.from_cache)
        json_put_bool(call->doc, *out, "fromCache", true);
    if (call->door == DOOR_CLI)
        call_note(call, "A target lasts for one process. On the command line, give --target to "
                        "each command, or set DBT_TOOLS_DBT_TARGET.");
    return NULL;
}

Error *tool_dbt_tools_refresh(Call *call, Json **out)
{
    call_progress(call, 0, 100, "looking for artifacts");
    TRY(workspace_refresh(call, caller_workspace(call)));
    call_progress(call, 100, 100, "ready");
    return tool_dbt_tools_status(call, out);
}

Error *tool_dbt_tools_unset_target(Call *call, Json **out)
{
    workspace_unbind(caller_workspace(call));
    return tool_dbt_tools_status(call, out);
}

Error *tool_dbt_tools_clear_cached_targets(Call *call, Json **out)
{
    workspace_clear(caller_workspace(call));
    return tool_dbt_tools_status(call, out);
}

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    pthread_t thread;
    bool started;
    atomic_bool stopping;
} poller = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static bool wait_for_next_poll(void)
{
    LOCKED(&poller.mutex);
    if (!poller.stopping)
        cond_wait_for(&poller.wake, &poller.mutex, (double)setting_int("poll_interval_ms") / 1000);
    return !poller.stopping;
}

static void *poll_roots(void *unused)
{
    while (wait_for_next_poll())
        workspaces_poll(&poller.stopping);
    return unused;
}

void toolset_artifacts_start(Door door)
{
    (void)door;
    LOCKED(&poller.mutex);
    poller.started = setting_int("poll_interval_ms") && !poller.stopping;
    if (poller.started)
        poller.thread = thread_start(poll_roots, NULL);
}

static bool ask_poller_to_stop(void)
{
    LOCKED(&poller.mutex);
    poller.stopping = true;
    pthread_cond_signal(&poller.wake);
    return poller.started;
}

void toolset_artifacts_stop(void)
{
    if (ask_poller_to_stop())
        pthread_join(poller.thread, NULL);
}
