/* Regular expressions that are matched here, not in a database. */
#pragma once

#include "base/error.h"

typedef struct Pattern Pattern;

/* It lives as long as the arena, and serves one thread. */
MUST_USE Error *pattern_compile(Arena *arena, const char *text, Pattern **out);
bool pattern_has_group(const Pattern *pattern);
/* `group`, unless it is NULL, receives the text of the first group, or NULL. */
bool pattern_search(Arena *arena, Pattern *pattern, const char *text, const char **group);
