/* The one string buffer. Start one as {.arena = arena}. */
#pragma once

#include "base/arena.h"

typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Buf;

void buf_add(Buf *buf, const char *bytes, size_t length);
void buf_puts(Buf *buf, const char *text);
void buf_putc(Buf *buf, char byte);
PRINTF(2, 3) void buf_printf(Buf *buf, const char *format, ...);
/* Always terminated; valid until the next change. */
NEVER_NULL const char *buf_text(const Buf *buf);
/* Shortens the text and keeps the memory. */
void buf_cut(Buf *buf, size_t length);
