#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"

bool text_is(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

bool text_is_nocase(const char *text, const char *other)
{
    return text && other && strcasecmp(text, other) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}

char *text_lower(Arena *arena, const char *text)
{
    char *lower = arena_strndup(arena, text, strlen(text));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

char *text_trim(Arena *arena, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement)
{
    Buf out = {.arena = arena};
    for (const char *found; *old && (found = strstr(text, old)); text = found + strlen(old)) {
        buf_add(&out, text, (size_t)(found - text));
        buf_puts(&out, replacement);
    }
    buf_puts(&out, text);
    return out.data;
}

Strings text_split(Arena *arena, const char *text, const char *separators)
{
    Strings parts = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        PUSH(arena, &parts, arena_strndup(arena, text, length));
        text += length;
    }
    return parts;
}

const char *text_join(Arena *arena, const Strings *parts, const char *separator)
{
    Buf out = {.arena = arena};
    for (size_t i = 0; i < parts->count; i++) {
        buf_puts(&out, i ? separator : "");
        buf_puts(&out, parts->items[i]);
    }
    return buf_text(&out);
}

bool text_to_int(const char *text, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && !*end && !errno && !isspace((unsigned char)*text);
}

const char *text_percent_encode(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_putc(&out, *text);
        else
            buf_printf(&out, "%%%02X", (unsigned char)*text);
    }
    return buf_text(&out);
}

const char *text_percent_decode(Arena *arena, const char *text, size_t length)
{
    Buf out = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        char byte = text[i];
        if (byte == '%') {
            if (length - i < 3 || !isxdigit((unsigned char)text[i + 1]) ||
                !isxdigit((unsigned char)text[i + 2]))
                return NULL;
            byte = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (!byte)
            return NULL;
        buf_putc(&out, byte);
    }
    return buf_text(&out);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t utf8_fit(const char *text, size_t length, size_t limit)
{
    if (length <= limit)
        return length;
    while (limit && continues_character(text[limit]))
        limit--;
    return limit;
}

size_t utf8_count(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += !continues_character(text[i]);
    return count;
}

bool strings_have(const Strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (text_is(strings->items[i], text))
            return true;
    return false;
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort(Strings *strings)
{
    if (strings->count)
        qsort((void *)strings->items, strings->count, sizeof *strings->items, by_bytes);
}
