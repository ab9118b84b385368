/* Results laid out for people at a terminal. Control characters in values are shown, never obeyed.
 */
#pragma once

#include "base/json.h"

/* Aligned columns. Each row is an array in the headers' order, or an object keyed by them. */
const char *table_text(Arena *arena, const Strings *headers, const Json *rows);
/* Any result: scalars as "name: value" lines, lists of objects as tables. */
const char *result_text(Arena *arena, const Json *result);
/* The text with its control characters, but for newlines and tabs, made visible. */
const char *terminal_safe(Arena *arena, const char *text);
