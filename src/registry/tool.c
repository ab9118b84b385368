#include "registry/tool.h"

#include <string.h>

#include "auth/gate.h"
#include "base/buf.h"
#include "base/secret.h"
#include "base/setting.h"
#include "registry/page_link.h"
#include "registry/schema.h"

Tool tool_declared(JsonDoc *doc, const Declared *declared)
{
    Json *declaration = NULL;
    if (json_parse(doc, declared->json, strlen(declared->json), &declaration))
        bug("the declaration of %s is not JSON", declared->name);
    Tool tool = {declared->name, declared->toolset, declared->run, declaration};
    tool.input = tool.cli_input = json_get(declaration, "inputSchema");
    tool.read_only = json_true(json_get(declaration, "annotations"), "readOnlyHint");
    Json *options = json_get(json_get(declaration, "cli"), "options");
    if (options) {
        tool.cli_input = json_copy(doc, tool.input);
        EACH_MEMBER (name, option, options)
            json_set(doc, json_get(tool.cli_input, "properties"), name, json_copy(doc, option));
    }
    return tool;
}

static bool has_json_errors(const Call *call)
{
    return call->door != DOOR_CLI && call->tool && call->tool->toolset &&
           call->tool->toolset->json_errors;
}

Error *tool_bind(Call *call, const Tool *tool, Json *arguments)
{
    call->tool = tool;
    call->operation = tool->name;
    call->declared = json_get(tool->cli_input, "properties");
    call->args = arguments ? arguments : json_object(call->doc);
    Error *error = schema_check_input(
        call->doc, call->door == DOOR_CLI ? tool->cli_input : tool->input, call->args);
    if (error && has_json_errors(call))
        error->message = arena_printf(call->arena, "Invalid tool input: %s", error->message);
    return error;
}

static Error *check_result(Call *call, Json *result)
{
    const Json *schema = json_get(call->tool->declaration, "outputSchema");
    if (!schema || !setting_bool("validate_output"))
        return NULL;
    Error *breach = schema_check_output(call->doc, schema, result);
    if (!breach)
        return NULL;
    Error *error =
        fail(call->arena, ERR_INTERNAL, "Internal tool output contract validation failed.");
    return hint(labelled(error, "output_schema_validation"),
                arena_printf(call->arena, "This is a fault in plumbline: in the result of %s, %s.",
                             call->operation, breach->message));
}

Error *tool_call(Call *call, Json **out)
{
    *out = NULL;
    TRY(gate_check(call, json_get(call->tool->declaration, "gate")));
    TRY(call->tool->run(call, out));
    put_page_link(call, *out);
    return check_result(call, *out);
}

void tool_result_annotate(Call *call, Json *result)
{
    const Json *schema = json_get(call->tool->declaration, "outputSchema");
    bool closed = yyjson_mut_is_false(json_get(schema, "additionalProperties"));
    if (call->notes.count && !closed && !json_get(result, "notes"))
        json_set(call->doc, result, "notes", json_string_array(call->doc, &call->notes));
}

static const char *json_error_text(Call *call, const Error *error)
{
    Json *body = json_object(call->doc);
    json_put_str(call->doc, body, "error", secret_scrub(call->arena, error->message));
    json_put_str_if(call->doc, body, "hint", secret_scrub(call->arena, error->hint));
    json_put_str_if(call->doc, body, "code", error->label);
    EACH_MEMBER (key, value, error->detail)
        json_put(call->doc, body, key, json_copy(call->doc, value));
    return json_text(call->arena, body);
}

const char *tool_error_text(Call *call, const Error *error)
{
    if (has_json_errors(call))
        return json_error_text(call, error);
    Buf text = {.arena = call->arena};
    buf_printf(&text, "Error: %s", error->message);
    if (call->door != DOOR_CLI)
        buf_printf(&text, "\nCode: %s", error_label(error));
    if (error->hint)
        buf_printf(&text, "\nHint: %s", error->hint);
    return secret_scrub(call->arena, buf_text(&text));
}
