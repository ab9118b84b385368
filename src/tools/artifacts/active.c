#include "tools/artifacts/active.h"

#include <string.h>

#include "artifacts/search.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/nearest.h"
#include "base/setting.h"
#include "base/text.h"
#include "objects/objects.h"
#include "project/project.h"
#include "registry/handler.h"
#include "tools/artifacts/answers.h"

static const char *first_root(Arena *arena)
{
    const char *named =
        setting("artifact_root") ? setting("artifact_root") : setting("artifact_folder");
    if (named && *text_trim(arena, named))
        return text_trim(arena, named);
    const Project *project;
    return project_open(arena, &project) ? NULL : project->target_dir.path;
}

static void announce_change(const char *principal)
{
    resources_changed_for(principal, "dbt-tools://");
}

Workspace *caller_workspace(Call *call)
{
    static const WorkspaceHooks hooks = {first_root, announce_change};
    return workspace_of(call->arena, caller_id(call->caller), &hooks);
}

static const char *location_of(Arena *arena, const char *root)
{
    ObjectRoot *opened;
    return !root || objects_open(arena, root, NULL, &opened) ? NULL : objects_location(opened);
}

/* A link inside an allowed folder must not lead out of it. */
static bool lies_within(Arena *arena, const char *location, const char *allowed)
{
    if (!location || !allowed || !path_below(allowed, location))
        return false;
    if (objects_is_remote(location) || !is_folder(allowed))
        return true;
    const char *real;
    while (!(real = path_real(arena, location))) /* as far as it exists */
        location = path_parent(arena, location);
    const char *real_allowed = path_real(arena, allowed);
    return real_allowed && path_below(real_allowed, real);
}

static bool operator_allows(Arena *arena, const char *root)
{
    if (strstr(arena_printf(arena, "/%s/", root), "/../"))
        return false;
    Strings allowed = setting_list(arena, "allowed_roots");
    PUSH(arena, &allowed, first_root(arena));
    for (size_t i = 0; i < allowed.count; i++)
        if (lies_within(arena, location_of(arena, root), location_of(arena, allowed.items[i])))
            return true;
    return false;
}

/* The browser that `plumbline ui` signed in. A key of the local user may be in other hands. */
static bool is_operator(const Caller *caller)
{
    return caller && !caller->key_id && text_is(caller->user_id, LOCAL_USER_ID);
}

Error *permitted_root(Call *call, const char *given, const char **out)
{
    *out = text_trim(call->arena, given);
    if (!**out)
        return hint(fail(call->arena, ERR_INVALID, "Invalid tool input: target is blank"),
                    "Give a folder, s3://bucket/prefix or gs://bucket/prefix.");
    if (call->door == DOOR_HTTP && !is_operator(call->caller) &&
        !operator_allows(call->arena, *out))
        return hint(
            fail(call->arena, ERR_FORBIDDEN, "this server does not allow the root %s", *out),
            "Its operator can allow one with --allow-root.");
    return NULL;
}

void note_left_out_files(Call *call, const Snapshot *snapshot)
{
    for (size_t kind = 0; kind < ARTIFACT_KINDS; kind++)
        if (snapshot->files[kind].problem)
            call_note(call, "One file is left out: %s", snapshot->files[kind].problem);
}

static bool has_type(const Snapshot *snapshot, const char *type)
{
    for (size_t i = 0; i < snapshot->nodes.count; i++)
        if (text_is_nocase(snapshot->nodes.items[i]->type, type))
            return true;
    return false;
}

void note_unknown_types(Call *call, const Snapshot *snapshot, const Strings *types)
{
    Strings known = text_split(call->arena,
                               "model test unit_test seed snapshot source macro exposure metric "
                               "semantic_model saved_query function analysis operation",
                               " ");
    for (size_t i = 0; i < types->count; i++) {
        const char *type = text_lower(call->arena, text_trim(call->arena, types->items[i]));
        if (*type && !strings_have(&known, type) && !has_type(snapshot, type)) {
            call_note(call, "dbt has no resource type %s. %s", type,
                      nearest_hint(call->arena, type, &known));
            return;
        }
    }
}

static Error *no_root(Arena *arena)
{
    const Project *project;
    const Error *broken = project_open(arena, &project);
    const char *advice = "Pass `target`, call dbt_tools_set_target, or start with --dbt-target or "
                         "DBT_TOOLS_DBT_TARGET, or inside a dbt project.";
    if (broken && broken->code != ERR_NOT_FOUND)
        advice = arena_printf(arena, "%s The project cannot be read: %s", advice, broken->message);
    return hint(fail(arena, ERR_CONFIG, "dbt artifact target is not configured."), advice);
}

Error *active_root(Call *call, RootView *out)
{
    const char *target = json_str(call->args, "target");
    if (target)
        TRY(permitted_root(call, target, &target));
    TRY(workspace_read(call, caller_workspace(call), target, out));
    if (!out->snapshot)
        return no_root(call->arena);
    if (out->stale)
        call_note(call, "This answer is stale: it is from the artifacts loaded at %s, because %s",
                  time_iso(call->arena, (double)out->loaded_ms / 1000), out->failure);
    note_left_out_files(call, out->snapshot);
    return NULL;
}

Error *active_snapshot(Call *call, const Snapshot **out)
{
    RootView root;
    TRY(active_root(call, &root));
    *out = root.snapshot;
    return NULL;
}

void put_notes(Call *call, Json *result)
{
    if (call->notes.count)
        json_put(call->doc, result, "notes", json_string_array(call->doc, &call->notes));
}

Error *node_argument(Call *call, const Snapshot *snapshot, const DbtNode **out)
{
    const char *id = arg_str(call, "uniqueId");
    if ((*out = snapshot_node(snapshot, id)) ||
        (call->door == DOOR_CLI && !snapshot_find(call->arena, snapshot, id, out)))
        return NULL;
    if (strings_have(&snapshot->disabled, id))
        return fail(call->arena, ERR_NOT_FOUND, "%s is disabled, so it is not in the graph.", id);
    Strings near = search_near_ids(call->arena, snapshot, id, 3);
    return hint(
        fail(call->arena, ERR_NOT_FOUND, "The manifest has no resource with the id %s.", id),
        near.count
            ? arena_printf(call->arena, "Nearest ids: %s.", text_join(call->arena, &near, ", "))
            : "dbt_tools_search_resources finds ids.");
}

void note_unknown_node(Call *call, const Error *error)
{
    call_note(call, "%s%s%s", error->message, error->hint ? " " : "",
              error->hint ? error->hint : "");
}

/* Models and what they read come first. With no root to read there is nothing to offer. */
Error *complete_artifact_ids(Call *call, Strings *out)
{
    const Snapshot *snapshot;
    if (active_snapshot(call, &snapshot))
        return NULL;
    for (int minor = 0; minor <= 1; minor++) {
        for (size_t i = 0; i < snapshot->nodes.count; i++) {
            const DbtNode *node = snapshot->nodes.items[i];
            if ((node_is(node, "macro") || node_is_test(node)) == minor)
                PUSH(call->arena, out, node->id);
        }
    }
    return NULL;
}
