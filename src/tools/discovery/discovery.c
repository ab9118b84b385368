#include "tools/discovery/discovery.h"

bool toolset_discovery_available(Arena *arena)
{
    FoundPath project;
    const Error *error = project_locate(arena, &project);
    return !error || error->code != ERR_NOT_FOUND; /* a wrong setting is for the tools to explain */
}

Error *discovery_index(Call *call, const ProjectIndex **out)
{
    TRY(project_index(call->arena, out));
    size_t count = (*out)->problems.count;
    if (count)
        call_note(call,
                  "This may be incomplete: the project's files have %zu problem%s, which "
                  "project_overview lists. The first: %s",
                  count, count == 1 ? "" : "s",
                  project_problem_text(call->arena, (*out)->problems.items));
    return NULL;
}

Json *labels_json(JsonDoc *doc, const ProjectNodes *nodes, size_t most)
{
    Json *labels = json_array(doc);
    for (size_t i = 0; i < nodes->count && i < most; i++)
        json_add(labels, json_string(doc, nodes->items[i]->label));
    return labels;
}
