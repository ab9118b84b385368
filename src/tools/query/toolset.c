#include "project/profile.h"
#include "registry/handler.h"

/* A broken profile still counts, so that a call can say what is wrong with it. */
bool toolset_query_available(Arena *arena)
{
    const Project *project = NULL;
    const ProjectTarget *target = NULL;
    const Error *error = project_database(arena, &project, &target);
    return !error || error->code != ERR_NOT_FOUND;
}
