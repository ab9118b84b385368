#include "analysis/failing_rows.h"

#include "project/project.h"
#include "registry/catalog.h"
#include "registry/handler.h"

Error *tool_get_failing_rows(Call *call, Json **out)
{
    if (!toolset_is_served("query", call->door))
        return hint(fail(call->arena, ERR_FORBIDDEN, "this server runs no queries"),
                    "Start it with --toolsets naming query, in a project that has a database.");
    const Project *project;
    const Snapshot *snapshot;
    TRY(project_open(call->arena, &project));
    TRY(snapshot_current(call->arena, project->target_dir.path, &snapshot));
    const DbtNode *test = snapshot_node(snapshot, arg_str(call, "unique_id"));
    if (!test || !test->result)
        return fail(call->arena, ERR_NOT_FOUND, "the project's last dbt command did not run %s",
                    arg_str(call, "unique_id"));
    Json *tests = json_array(call->doc), *entry = json_add_object(call->doc, tests);
    json_put_str(call->doc, entry, "unique_id", test->id);
    json_put_str(call->doc, entry, "status", test->result->status);
    add_failing_rows(call, snapshot, NULL, tests);
    *out = json_copy(call->doc, entry);
    return NULL;
}
