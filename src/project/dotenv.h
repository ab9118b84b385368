/* The environment as dbt sees it: ours, and then from dbt 1.12 on the nearest `.env` at or above
 * the project. That file reaches only what dbt reads, never plumbline's own settings. */
#pragma once

#include "project/project.h"

/* project_open calls this. */
void dotenv_refresh(Arena *arena, const char *project_dir);
const char *dotenv_variable(Arena *arena, const char *name); /* NULL if it is not set */
/* A setting that stands for one of dbt's variables. `path` holds its value, or NULL. */
FoundPath dotenv_setting(Arena *arena, const char *name);
uint64_t dotenv_signature(void); /* differs once the file does */
