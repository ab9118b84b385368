#include "registry/page_link.h"

#include <string.h>

#include "base/buf.h"
#include "base/first.h"
#include "base/setting.h"
#include "base/text.h"
#include "registry/tool.h"

/* NULL if a variable has no value. */
static const char *filled(Call *call, const char *template, const Json *result)
{
    Buf text = {.arena = call->arena};
    for (const char *open; (open = strchr(template, '{')); template = strchr(open, '}') + 1) {
        const char *name = arena_strndup(call->arena, open + 1, strcspn(open + 1, "}")),
                   *value = FIRST_OF(json_str(call->args, name), json_str(result, name));
        if (!value || text_is(value, "*"))
            return NULL;
        buf_printf(&text, "%.*s%s", (int)(open - template), template,
                   text_percent_encode(call->arena, value));
    }
    buf_puts(&text, template);
    return buf_text(&text);
}

void put_page_link(Call *call, Json *result)
{
    const char *template = json_str(call->tool->declaration, "page"),
               *server = template ? FIRST_OF(setting("web_url"), setting("public_url")) : NULL;
    if (!server || !result)
        return;
    Strings parts = text_split(call->arena, template, "?&");
    const char *path = filled(call, parts.items[0], result), *separator = "?";
    if (!path)
        return;
    Buf link = {.arena = call->arena};
    buf_printf(&link, "%s%s#%s", server, text_ends(server, "/") ? "" : "/", path);
    for (size_t i = 1; i < parts.count; i++) {
        const char *parameter = filled(call, parts.items[i], result);
        if (parameter) {
            buf_printf(&link, "%s%s", separator, parameter);
            separator = "&";
        }
    }
    json_put_str(call->doc, result, "web_url", buf_text(&link));
    if (call->text)
        call_note(call, "See it at %s", buf_text(&link));
}
