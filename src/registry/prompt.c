#include "registry/prompt.h"

#include <string.h>

#include "base/buf.h"

/* False if the line names an argument that is absent or false. Other braces stay as they are. */
static bool fill_line(const Call *call, const char *line, Buf *out)
{
    for (; *line; line++) {
        size_t length = *line == '{' ? strcspn(line + 1, "}") : 0;
        const char *name =
            length && line[length + 1] ? arena_strndup(call->arena, line + 1, length) : NULL;
        if (!name || !json_get(call->declared, name)) {
            buf_putc(out, *line);
            continue;
        }
        Json *value = arg(call, name);
        if (!value || yyjson_mut_is_false(value))
            return false;
        buf_puts(out, yyjson_mut_is_str(value) ? yyjson_mut_get_str(value)
                                               : json_text(call->arena, value));
        line += length + 1;
    }
    return true;
}

const char *prompt_text(Call *call)
{
    Buf text = {.arena = call->arena};
    EACH_ITEM (line, json_get(call->tool->declaration, "text")) {
        size_t start = text.length;
        buf_puts(&text, start ? "\n" : "");
        if (!fill_line(call, yyjson_mut_get_str(line), &text))
            buf_cut(&text, start);
    }
    return buf_text(&text);
}
