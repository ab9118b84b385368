/* Known secrets, kept out of errors and logs. Data is never scrubbed: that would falsify it. */
#pragma once

#include "base/arena.h"

/* Remembers a copy for the life of the process. */
void secret_register(const char *value);
/* The text with each known secret starred out. NULL stays NULL. */
const char *secret_scrub(Arena *arena, const char *text);
