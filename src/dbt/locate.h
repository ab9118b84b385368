/* Where an engine's or dbt's complaint points. Nothing here guesses: unsure is -1, 0 or NULL. */
#pragma once

#include "base/arena.h"

/* The offset in `compiled` at which a database error lies. `executed` is the statement that dbt
 * wrapped around it, by whose lines the engine counts, or NULL. */
ptrdiff_t locate_database_error(Arena *arena, const char *message, const char *compiled,
                                const char *executed);
/* The line of a file that a Jinja or YAML error, or a ref() to nothing, is about. */
int locate_source_error(Arena *arena, const char *message, const char *source);
/* The line that holds the hook or run_query() that the engine quotes. */
int locate_statement(Arena *arena, const char *message, const char *source);
/* The line with the byte that dbt could not decode. */
int locate_undecodable(Arena *arena, const char *message, const char *source);
/* The line reached by passing each `name: NAME` in turn, and then the list item `word`, if any. */
int locate_in_yaml(Arena *arena, const char *source, const Strings *names, const char *word);
/* The last ephemeral model that dbt put in front of that offset, and where its SQL starts. */
const char *ephemeral_at(Arena *arena, const char *compiled, size_t offset, size_t *start);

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
