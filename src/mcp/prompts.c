#include "base/text.h"
#include "mcp/methods.h"
#include "registry/completion.h"
#include "registry/prompt.h"

enum { MOST_COMPLETIONS = 100 };

Error *list_prompts(Request *request, Json **result)
{
    static const char *const keys[] = {"name", "description", NULL};
    JsonDoc *doc = request->call.doc;
    const Tools *prompts = &request_catalog(request)->prompts;
    Json *list = json_array(doc);
    for (size_t i = 0; i < prompts->count; i++) {
        const Tool *prompt = &prompts->items[i];
        Json *arguments =
            json_put_array(doc, add_declared_entry(doc, list, prompt, keys), "arguments");
        Strings required = json_strings(&request->arena, json_get(prompt->input, "required"));
        EACH_MEMBER (name, schema, json_get(prompt->input, "properties")) {
            Json *argument = json_add_object(doc, arguments);
            json_put_str(doc, argument, "name", name);
            json_put_str_if(doc, argument, "description", json_str(schema, "description"));
            json_put_bool(doc, argument, "required", strings_have(&required, name));
        }
    }
    return listing(request, "prompts", list, TTL_FIXED_MS, result);
}

static Error *find_prompt(Request *request, const Json *naming, const Tool **out)
{
    const char *name;
    TRY(required_string(request, naming, "name", &name));
    *out = tools_find(&request_catalog(request)->prompts, name);
    return *out ? NULL : rpc_fail(request, RPC_INVALID_PARAMS, "Unknown prompt: %s", name);
}

Error *get_prompt(Request *request, Json **result)
{
    const Tool *prompt;
    TRY(find_prompt(request, request->params, &prompt));
    JsonDoc *doc = request->call.doc;
    Json *arguments = json_object(doc);
    EACH_MEMBER (name, value, json_get(request->params, "arguments"))
        if (!yyjson_mut_equals_str(value, "")) /* a form's field that was left empty */
            json_put(doc, arguments, name, json_copy(doc, value));
    TRY(tool_bind(&request->call, prompt, arguments));

    Json *unused;
    if (prompt->run)
        TRY(call_with_input(request, &unused, result));
    if (*result)
        return NULL;

    Json *blocks = request->content ? request->content : json_array(doc);
    if (!request->content)
        add_text(doc, blocks, prompt_text(&request->call));
    *result = json_object(doc);
    json_put_str_if(doc, *result, "description", json_str(prompt->declaration, "description"));
    Json *messages = json_put_array(doc, *result, "messages");
    EACH_ITEM (block, blocks) {
        Json *message = json_add_object(doc, messages);
        json_put_str(doc, message, "role", "user");
        json_put(doc, message, "content", block);
    }
    return NULL;
}

static Error *find_completed(Request *request, const Json *reference, const Tool **out)
{
    if (text_is(json_str(reference, "type"), "ref/prompt"))
        return find_prompt(request, reference, out);
    const char *uri;
    TRY(required_string(request, reference, "uri", &uri));
    const Tools *resources = &request_catalog(request)->resources;
    for (size_t i = 0; i < resources->count; i++) {
        *out = &resources->items[i];
        if (text_is(json_str((*out)->declaration, "uriTemplate"), uri))
            return NULL;
    }
    return rpc_fail(request, RPC_INVALID_PARAMS, "Unknown resource template: %s", uri);
}

Error *complete(Request *request, Json **result)
{
    const Tool *completed = NULL;
    const char *name, *typed;
    TRY(find_completed(request, json_get(request->params, "ref"), &completed));
    TRY(required_string(request, json_get(request->params, "argument"), "name", &name));
    TRY(required_string(request, json_get(request->params, "argument"), "value", &typed));
    Strings values = {0};
    TRY(completions(&request->call, completed, name, typed, &values));

    JsonDoc *doc = request->call.doc;
    *result = json_object(doc);
    Json *completion = json_put_object(doc, *result, "completion");
    json_put_int(doc, completion, "total", (int64_t)values.count);
    json_put_bool(doc, completion, "hasMore", values.count > MOST_COMPLETIONS);
    values.count = values.count > MOST_COMPLETIONS ? MOST_COMPLETIONS : values.count;
    json_put(doc, completion, "values", json_string_array(doc, &values));
    return NULL;
}
