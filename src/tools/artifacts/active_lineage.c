#include "tools/artifacts/active_lineage.h"

#include "base/file.h"
#include "base/setting.h"
#include "base/text.h"
#include "tools/artifacts/active.h"
#include "tools/artifacts/answers.h"

Error *active_lineage(Call *call, Lineage **out)
{
    Arena *arena = call->arena;
    RootViews cached = {0};
    const char *root = workspace_status(arena, caller_workspace(call), &cached).target;
    const Project *project;
    if (!arg_str(call, "target") && !project_open(arena, &project) &&
        (!root || text_is(path_absolute(arena, NULL, root), project->target_dir.path))) {
        const ProjectIndex *index;
        TRY(project_index(arena, &index));
        *out =
            lineage_of_project(call, index, call->door != DOOR_HTTP && !setting_bool("read_only"));
        return NULL;
    }
    const Snapshot *snapshot;
    TRY(active_snapshot(call, &snapshot));
    *out = lineage_open(call, (LineageSources){.snapshot = snapshot});
    return NULL;
}
