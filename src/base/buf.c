#include "base/buf.h"

#include <string.h>

void buf_add(Buf *buf, const char *bytes, size_t length)
{
    if (!buf->data || buf->length + length >= buf->capacity) {
        buf->capacity = (buf->length + length) * 2 + 32;
        buf->data = arena_grow(buf->arena, buf->data, buf->length, buf->capacity);
    }
    if (length)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_puts(Buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(Buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    buf_puts(buf, arena_vprintf(buf->arena, format, values));
    va_end(values);
}

const char *buf_text(const Buf *buf)
{
    return buf->data ? buf->data : "";
}

void buf_cut(Buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}
