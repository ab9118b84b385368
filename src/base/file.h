/* Paths and whole files. */
#pragma once

#include "base/error.h"

/* An absolute `tail` stands alone. */
const char *path_join(Arena *arena, const char *folder, const char *tail);
/* Expands ~, anchors at `base` (NULL: the working folder) and drops . and .. without touching the
 * disk. */
const char *path_absolute(Arena *arena, const char *base, const char *path);
/* With links followed; NULL if it does not exist. */
const char *path_real(Arena *arena, const char *path);
const char *path_parent(Arena *arena, const char *path);
const char *path_name(const char *path);
/* The rest of `path` below `folder` ("" for the folder itself), or NULL if it lies outside. */
const char *path_below(const char *folder, const char *path);
/* This program's own file. */
const char *path_of_program(Arena *arena);

bool is_file(const char *path);
bool is_folder(const char *path);
/* The text is terminated. `length` may be NULL. */
MUST_USE Error *file_read(Arena *arena, const char *path, char **text, size_t *length);
MUST_USE Error *stdin_read(Arena *arena, char **text);
/* All or nothing. Makes the folders above, follows a link, and keeps an existing file's mode. */
MUST_USE Error *file_write(Arena *arena, const char *path, const char *bytes, size_t length);
MUST_USE Error *folder_create(Arena *arena, const char *path);
/* False, with errno set, if the descriptor took less than all. */
bool fd_write_all(int fd, const char *bytes, size_t length);
void fd_close(int *fd); /* for AUTO; leaves -1 */
