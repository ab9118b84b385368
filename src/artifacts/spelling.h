/* Mends a misspelt search term from the names that a snapshot has. Private to this folder. */
#pragma once

#include "artifacts/snapshot.h"

typedef struct Spelling Spelling;

/* Does no work until the first term is mended. */
Spelling *spelling_new(Arena *arena, const Snapshot *snapshot);
/* The nearest whole name, or else the term with each of its words mended; NULL if some word is
 * near nothing. The term is in lower case. Any thread may call. */
const char *spelling_mend(Arena *arena, Spelling *spelling, const char *term);
