#include "base/embedded.h"
#include "registry/handler.h"
#include "tools/quality/lists.h"

/* The schema's enum is made from the same files that are embedded. */
Error *tool_get_doc(Call *call, Json **out)
{
    call->display =
        embedded_file(arena_printf(call->arena, "docs/%s.md", arg_str(call, "page")))->text;
    *out = ECHOING(call, "page");
    json_put_str(call->doc, *out, "content", call->display);
    return NULL;
}
