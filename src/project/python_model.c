#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "project/inspection.h"

/* The end of the Python comment or string that starts at `at`; otherwise the next character. */
static const char *after_python_token(const char *at)
{
    if (*at == '#')
        return at + strcspn(at, "\n");
    if (*at != '"' && *at != '\'')
        return at + 1;
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *end = at + quotes;
    while (*end && strncmp(end, at, quotes) != 0)
        end += 1 + (*end == '\\' && end[1]);
    return *end ? end + quotes : end;
}

const char *python_calls_as_template(Arena *arena, const char *code)
{
    Buf text = {.arena = arena};
    int depth = 0;
    for (const char *at = code, *end; *at; at = end) {
        end = after_python_token(at);
        if (!depth && (at == code || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
            (text_starts(at, "dbt.ref(") || text_starts(at, "dbt.source(") ||
             text_starts(at, "dbt.config("))) {
            end = strchr(at, '(') + 1;
            buf_printf(&text, "{{ %.*s", (int)(end - at) - 4, at + 4);
            depth = 1;
        } else if (depth && *at != '#') {
            buf_add(&text, at, (size_t)(end - at));
            depth += (*at == '(') - (*at == ')');
            buf_puts(&text, depth ? "" : " }}");
        } else {
            for (const char *skipped = at; skipped < end; skipped++)
                buf_add(&text, "\n", *skipped == '\n');
        }
    }
    return buf_text(&text);
}
