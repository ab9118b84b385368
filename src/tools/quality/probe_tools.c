#include "quality/probe.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "tools/quality/lists.h"

Error *tool_dryrun_check(Call *call, Json **out)
{
    return suite_dry_run(call, arg_str(call, "suite_id"), json_copy(call->doc, call->args), out);
}

Error *tool_list_columns(Call *call, Json **out)
{
    AUTO(probe_close) Probe probe = {0};
    TRY(probe_open(call, arg_str(call, "suite_id"), call->args, "profile", &probe));
    *out = json_object(call->doc);
    probe_put_location(call, &probe, *out);
    Page page = page_of(call, column_names_json(call->doc, target_info(probe.target)));
    page_put(&page, *out, "columns");
    return audit_access(call, "column.list", arg_str(call, "suite_id"), false);
}

Error *tool_profile_column(Call *call, Json **out)
{
    Strings names = arg_strings(call, "columns");
    AUTO(probe_close) Probe probe = {0};
    TRY(probe_open(call, arg_str(call, "suite_id"), call->args, "profile", &probe));
    TRY(probe_profile(call, &probe, &names, (size_t)arg_int(call, "top_n", 0), out));
    Json *columns = yyjson_mut_obj_remove_key(*out, "columns");
    Json *masked = mask_profile(call->doc, &probe.masking, columns);
    bool exposed = yyjson_mut_arr_size(masked) < yyjson_mut_arr_size(columns);
    probe_put_location(call, &probe, *out);
    json_put(call->doc, *out, "source", target_reading(probe.target));
    Page page = page_of(call, columns);
    page_put(&page, *out, "columns");
    json_put(call->doc, *out, "redacted_columns", masked);
    return audit_access(call, "column.profile", arg_str(call, "suite_id"), exposed);
}

Error *tool_suggest_column_policy(Call *call, Json **out)
{
    Json *policy = NULL;
    TRY(suite_suggest_policy(call, arg_str(call, "suite_id"), &policy));
    *out = ECHOING(call, "suite_id");
    json_put_bool(call->doc, *out, "saved", false);
    result_absorb(call, *out, policy);
    return audit_access(call, "column.profile", arg_str(call, "suite_id"), false);
}
