/* Where an engine's or dbt's complaint points. Nothing here guesses: unsure is -1, 0 or NULL. */
#pragma once

#include "base/arena.h"

/* The offset in `compiled` at which a database error lies. `executed` is the statement that dbt
 * wrapped around it, by whose lines the engine counts, or NULL. */
ptrdiff_t locate_database_error(Arena *arena, const char *message, const char *compiled,
                                const char *executed);
/* The line of a file that a Jinja or YAML error, or a ref() to nothing, is about. */
int locate_source_error(Arena *arena, const char *message, const char *source);

/* Whether a Jinja syntax error quotes this file: its line of that number has that text. */
bool quotes_source(Arena *arena, const char *message, const char *source);

const char *missing_column_in(Arena *arena, const char *message);
const char *missing_node_in(Arena *arena, const char *message);
/* The columns that the engine itself proposes. */
Strings proposed_columns_in(Arena *arena, const char *message);
/* The path that dbt names. That of a YAML syntax error starts below the models' folder. */
const char *file_named_in(Arena *arena, const char *message);

/* The line, marked, among its neighbours. */
const char *lines_around(Arena *arena, const char *source, int line);
