/* What did the user mean by an unknown name? */
#pragma once

#include "base/arena.h"

/* Edits (a swap of neighbours is one) between two names, ignoring case; limit + 1 if more. */
size_t edit_distance(const char *left, const char *right, size_t limit);
/* Up to `most` of the known names, nearest first, however far they are. */
Strings nearest_names(Arena *arena, const char *name, const Strings *known, size_t most);
/* "Did you mean a?" or "Nearest names: a, b, c."; NULL if nothing is known. */
const char *nearest_hint(Arena *arena, const char *name, const Strings *known);
