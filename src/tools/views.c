/* The MCP Apps views: documents that the build makes from web/src/apps. */
#include "base/embedded.h"
#include "registry/handler.h"

static Error *read_view(Call *call, const char *path, Json **out)
{
    *out = NULL;
    call->text = embedded_file(path)->text;
    return NULL;
}

Error *resource_lineage_view(Call *call, Json **out)
{
    return read_view(call, "page/lineage.html", out);
}

Error *resource_timeline_view(Call *call, Json **out)
{
    return read_view(call, "page/timeline.html", out);
}

Error *resource_history_view(Call *call, Json **out)
{
    return read_view(call, "page/history.html", out);
}
