#include "automation/report.h"
#include "registry/handler.h"

Error *tool_get_notification_config(Call *call, Json **out)
{
    return notification_report(call, arg_str(call, "suite_id"), out);
}
