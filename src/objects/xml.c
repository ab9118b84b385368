#include "objects/xml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

const char *xml_next(Arena *arena, const char **at, const char *name)
{
    char opening[64], closing[64];
    snprintf(opening, sizeof opening, "<%s>", name);
    snprintf(closing, sizeof closing, "</%s>", name);
    const char *start = strstr(*at, opening), *end = start ? strstr(start, closing) : NULL;
    if (!end)
        return NULL;
    start += strlen(opening);
    *at = end + strlen(closing);
    return arena_strndup(arena, start, (size_t)(end - start));
}

/* Decodes the entity at `at`, and gives its length. Servers number only ASCII characters. */
static size_t entity(const char *at, char *character)
{
    static const struct {
        const char *name;
        char character;
    } named[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_starts(at, named[i].name)) {
            *character = named[i].character;
            return strlen(named[i].name);
        }
    if (at[1] != '#')
        return 1;
    char *end;
    long code = at[2] == 'x' ? strtol(at + 3, &end, 16) : strtol(at + 2, &end, 10);
    if (*end != ';' || code < 1 || code > 127)
        return 1;
    *character = (char)code;
    return (size_t)(end + 1 - at);
}

const char *xml_text(Arena *arena, const char *xml, const char *name)
{
    const char *at = xml_next(arena, &xml, name);
    if (!at || !strchr(at, '&'))
        return at;
    Buf text = {.arena = arena};
    while (*at) {
        char character = *at;
        at += character == '&' ? entity(at, &character) : 1;
        buf_putc(&text, character);
    }
    return buf_text(&text);
}

Error *xml_refusal(Arena *arena, const HttpResponse *response)
{
    const char *code = xml_text(arena, response->body, "Code");
    const char *message = xml_text(arena, response->body, "Message");
    if (!code || !message)
        return fail(arena, http_error_code(response->status), "the server answered HTTP %d",
                    response->status);
    return fail(arena, http_error_code(response->status), "%.300s (%.60s, HTTP %d)",
                arena_strndup(arena, message, strcspn(message, "\r\n")), code, response->status);
}
