#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "warehouse/driver.h"
#include "warehouse/phrases.h"

/* As in (?is) or (?s:…). */
static bool sets_flag(const char *pattern, char flag)
{
    for (const char *at = strstr(pattern, "(?"); flag && at; at = strstr(at + 2, "(?"))
        if (memchr(at + 2, flag, strspn(at + 2, "imsxU")))
            return true;
    return false;
}

static const RegexSpelling *spelling_at(const RegexSpelling *spellings, const char *pattern,
                                        const char *at, bool in_class)
{
    for (const RegexSpelling *each = spellings; each && each->ours; each++)
        if ((each->place == INSIDE_CLASS) == in_class && text_starts(at, each->ours) &&
            !sets_flag(pattern, each->unless_flag))
            return each;
    return NULL;
}

/* What must be copied as one: an escape, \Q…\E, [:alpha:], or the start of a class such as [^]. */
static size_t token_length(const char *at, bool in_class)
{
    const char *end = NULL;
    if (text_starts(at, "\\Q"))
        return (end = strstr(at, "\\E")) ? (size_t)(end - at) + 2 : strlen(at);
    if (*at == '\\')
        return at[1] ? 2 : 1;
    if (in_class && text_starts(at, "[:") && (end = strstr(at, ":]")))
        return (size_t)(end - at) + 2;
    if (in_class || *at != '[')
        return 1;
    size_t length = 1 + (at[1] == '^');
    return length + (at[length] == ']');
}

const Sql *regex_literal(Arena *arena, const Connection *connection, const char *pattern)
{
    Buf out = {.arena = arena};
    bool in_class = false;
    for (const char *at = pattern; *at;) {
        const RegexSpelling *spelling =
            spelling_at(connection->dialect->regex, pattern, at, in_class);
        size_t length = spelling ? strlen(spelling->ours) : token_length(at, in_class);
        if (spelling) {
            buf_puts(&out, spelling->theirs);
        } else {
            buf_add(&out, at, length);
            in_class = in_class ? *at != ']' : *at == '[';
        }
        at += length;
    }
    return sql_string(arena, buf_text(&out));
}
