/* Small questions about text. Case is ASCII case. */
#pragma once

#include "base/arena.h"

bool text_is(const char *text, const char *other); /* false if either is NULL */
bool text_is_nocase(const char *text, const char *other);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
char *text_lower(Arena *arena, const char *text);
char *text_trim(Arena *arena, const char *text);
char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement);
/* The non-empty runs between any of the separators. */
Strings text_split(Arena *arena, const char *text, const char *separators);
const char *text_join(Arena *arena, const Strings *parts, const char *separator);
/* True if all of the text is one decimal integer that fits. */
bool text_to_int(const char *text, int64_t *out);
/* RFC 3986. Decoding gives NULL for a broken escape or %00. */
const char *text_percent_encode(Arena *arena, const char *text);
const char *text_percent_decode(Arena *arena, const char *text, size_t length);

/* The longest length up to `limit` bytes that ends on a UTF-8 boundary. */
size_t utf8_fit(const char *text, size_t length, size_t limit);
size_t utf8_count(const char *text, size_t length);

bool strings_have(const Strings *strings, const char *text);
void strings_sort(Strings *strings);
