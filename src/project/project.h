/* The dbt project and its dbt program. Each call reads the disk anew; results live in the arena. */
#pragma once

#include "base/json.h"

/* An absolute path, and how it was found, in words: "DBT_PROJECT_DIR", "the project folder". */
typedef struct {
    const char *path, *origin;
} FoundPath;

typedef struct {
    const char *dir, *name;
    const char *origin;   /* how `dir` was found */
    const Json *config;   /* dbt_project.yml as written */
    FoundPath target_dir; /* where dbt writes its artifacts; it may not exist */
    const char *packages_dir;
} Project;

/* The folder alone, so it succeeds even if dbt_project.yml is broken. ERR_NOT_FOUND: there is no
 * project and none was named. ERR_CONFIG: the named folder holds none. */
MUST_USE Error *project_locate(Arena *arena, FoundPath *out);
MUST_USE Error *project_open(Arena *arena, const Project **out);
MUST_USE Error *project_open_at(Arena *arena, const char *folder, const Project **out);
/* A top-level value of dbt_project.yml, rendered; NULL if it is absent. */
MUST_USE Error *project_setting(Arena *arena, const Project *project, const char *key, Json **out);
/* DBT_PATH, a virtual environment in or above the folder, then PATH. Runs nothing. */
MUST_USE Error *project_find_dbt(Arena *arena, const char *project_dir, FoundPath *out);
const char *folder_above(Arena *arena, const char *folder); /* NULL above the root */
