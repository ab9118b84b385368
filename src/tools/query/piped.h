/* Rows as the text of a reply: cells between " | ", a row to a line. */
#pragma once

#include "base/json.h"

/* Each row is an array, or an object in the headers' order. No cell can pass for a border. */
const char *piped_table(Arena *arena, const Strings *headers, const Json *rows);
