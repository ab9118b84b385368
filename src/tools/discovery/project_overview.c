#include "analysis/overview.h"
#include "registry/handler.h"

Error *tool_project_overview(Call *call, Json **out)
{
    const ProjectIndex *index;
    Json *problems;
    TRY(project_index(call->arena, &index));
    TRY(project_overview(call, index, out, &problems));
    Page page = page_of(call, problems);
    page_put(&page, *out, "problems");
    return NULL;
}
