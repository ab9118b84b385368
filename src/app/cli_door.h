/* One operation at a terminal. */
#pragma once

#include "registry/tool.h"

enum { EXIT_USAGE = 2 };

/* Runs it, prints its result or its error, and gives the exit status. */
int cli_run(Arena *arena, const Tool *tool, Json *arguments, bool as_json);
/* Prints the error and gives the status. */
int cli_fail(Arena *arena, const Error *error, int status);
