#include "dbt/for_warehouses.h"

#include "base/file.h"
#include "dbt/private.h"
#include "project/installation.h"
#include "project/project.h"

static const char *installed_file(Arena *arena, const char *path, const char **python)
{
    FoundPath project = {0}, dbt = {0};
    const char *folder = project_locate(arena, &project) ? NULL : project.path;
    bool has_dbt = !project_find_dbt(arena, folder, &dbt);
    const char *programs[] = {path_of_program(arena),
                              has_dbt ? path_real(arena, dbt_behind_shim(arena, dbt.path, folder))
                                      : NULL};
    for (size_t i = 0; i < COUNT_OF(programs) && programs[i]; i++) {
        const char *file = dbt_installed_file(arena, programs[i], path);
        if (file)
            return file;
        const char *beside = path_join(arena, path_parent(arena, programs[i]), "python");
        if (is_file(beside))
            *python = beside;
    }
    return NULL;
}

const UserDbt dbt_for_warehouses = {installed_file, dbt_query};
