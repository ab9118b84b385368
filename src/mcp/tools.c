#include "base/clock.h"
#include "base/nearest.h"
#include "mcp/methods.h"
#include "registry/schema.h"

Error *list_tools(Request *request, Json **result)
{
    const char *keys[] = {"name",         "description", "annotations", "title",
                          "outputSchema", "_meta",       NULL};
    if (request->revision < MCP_2025_06_18)
        keys[request->revision < MCP_2025_03_26 ? 2 : 3] = NULL;
    JsonDoc *doc = request->call.doc;
    const Tools *tools = &request_catalog(request)->tools;
    Json *list = json_array(doc);
    for (const Tool *tool = tools->items; tool != tools->items + tools->count; tool++)
        if (tool->toolset->on_mcp)
            json_put(doc, add_declared_entry(doc, list, tool, keys), "inputSchema",
                     schema_for_clients(doc, tool->input));
    return listing(request, "tools", list, TTL_FIXED_MS, result);
}

static Error *find_tool(Request *request, const Tool **out)
{
    const char *name;
    TRY(required_string(request, request->params, "name", &name));
    const Tools *tools = &request_catalog(request)->tools;
    *out = tools_find(tools, name);
    if (*out && (*out)->toolset->on_mcp)
        return NULL;
    Strings known = {0};
    for (size_t i = 0; i < tools->count; i++)
        if (tools->items[i].toolset->on_mcp)
            PUSH(&request->arena, &known, tools->items[i].name);
    Strings near = nearest_names(&request->arena, name, &known, 3);
    Error *error = rpc_fail(request, RPC_INVALID_PARAMS, "Unknown tool: %s", name);
    error->detail = json_object(request->call.doc);
    json_put(request->call.doc, error->detail, "nearest",
             json_string_array(request->call.doc, &near));
    return error;
}

void add_text(JsonDoc *doc, Json *content, const char *text)
{
    Json *block = json_add_object(doc, content);
    json_put_str(doc, block, "type", "text");
    json_put(doc, block, "text", yyjson_mut_str(doc, text));
}

Json *tool_reply(Request *request, Json *answer, const Error *error)
{
    Call *call = &request->call;
    Json *result = json_object(call->doc);
    json_put_bool(call->doc, result, "isError", error);
    if (request->content && !error) {
        json_put(call->doc, result, "content", request->content);
        return result;
    }
    Json *content = json_put_array(call->doc, result, "content");
    if (error) {
        add_text(call->doc, content, tool_error_text(call, error));
        return result;
    }
    add_text(call->doc, content, call->text ? call->text : json_text(call->arena, answer));
    for (size_t i = 0; i < call->notes.count; i++)
        add_text(call->doc, content, call->notes.items[i]);
    if (answer && request->revision >= MCP_2025_06_18) {
        tool_result_annotate(call, answer);
        json_put(call->doc, result, "structuredContent", answer);
    }
    return result;
}

Error *call_tool(Request *request, Json **result)
{
    const Tool *tool;
    TRY(find_tool(request, &tool));
    Json *arguments = json_get(request->params, "arguments"), *answer = NULL;
    if (arguments && !yyjson_mut_is_obj(arguments))
        return rpc_fail(request, RPC_INVALID_PARAMS, "arguments must be an object");

    Call *call = &request->call;
    double started = clock_steady();
    Error *error = tool_bind(call, tool, arguments);
    error = error ? error : call_with_input(request, &answer, result);
    call_log(call, LOG_DEBUG, "%s: %s in %.1f ms", tool->name, error ? error_label(error) : "done",
             (clock_steady() - started) * 1000);
    if (request->code)
        return error;
    if (!*result && !error)
        *result = task_for(request, answer);
    if (!*result)
        *result = tool_reply(request, answer, error);
    return NULL;
}
