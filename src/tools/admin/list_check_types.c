#include "quality/engine/engine.h"
#include "registry/handler.h"

Error *tool_list_check_types(Call *call, Json **out)
{
    *out = json_object(call->doc);
    json_put(call->doc, *out, "types", check_types(call->doc));
    return NULL;
}
