/* The fixtures of MCP's conformance suite, on the product's protocol and HTTP code. */
#include <stdio.h>
#include <string.h>

#include "app/http/routes.h"
#include "app/http/server.h"
#include "app/stop.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "mcp/input.h"

static Catalog catalog;

static const Catalog *fixtures(Door door)
{
    (void)door;
    return &catalog;
}

static Error *ask_round(Call *call, const Json *round, Json *answers)
{
    bool only_declared = json_true(call->tool->declaration, "only_declared");
    EACH_MEMBER (key, question, round) {
        const char *method = json_str(question, "method");
        if (only_declared && !mcp_can_ask(call, method))
            continue;
        const Json *answer =
            mcp_ask(call, key, method, json_copy(call->doc, json_get(question, "params")));
        json_put(call->doc, answers, key, json_copy(call->doc, answer));
    }
    return mcp_answers_ready(call);
}

static void fill_holes(Call *call, const char **text, const Json *values)
{
    EACH_MEMBER (name, value, values)
        if (yyjson_mut_is_str(value))
            *text = text_replace(call->arena, *text, arena_printf(call->arena, "<%s>", name),
                                 yyjson_mut_get_str(value));
}

/* Does what the fixture's declaration says. */
static Error *act(Call *call, Json **out)
{
    (void)out;
    const Json *script = call->tool->declaration;
    Json *answers = json_object(call->doc);
    EACH_ITEM (round, json_get(script, "asks"))
        TRY(ask_round(call, round, answers));
    EACH_ITEM (step, json_get(script, "steps")) {
        if (yyjson_mut_is_str(step))
            call_log(call, LOG_INFO, "%s", yyjson_mut_get_str(step));
        else
            call_progress(call, yyjson_mut_get_num(step), 100, NULL);
        clock_sleep(0.3);
    }
    if (json_str(script, "fails"))
        return fail(call->arena, ERR_FAILED, "%s", json_str(script, "fails"));
    const char *reply =
        json_text(call->arena, json_get(script, json_get(script, "content") ? "content" : "says"));
    fill_holes(call, &reply, call->args);
    EACH_MEMBER (key, answer, answers)
        fill_holes(call, &reply, json_get(answer, "content"));
    Json *content;
    TRY(json_parse(call->doc, reply, strlen(reply), &content));
    if (json_get(script, "content"))
        mcp_set_content(call, content);
    else
        call->text = yyjson_mut_get_str(content);
    return NULL;
}

static void declare(JsonDoc *doc, Tools *tools, const Json *declarations)
{
    static const Toolset toolset = {"fixtures", .on_mcp = true};
    EACH_ITEM (declaration, declarations) {
        json_put_str(doc, declaration, "description", "A fixture.");
        Json *schema = json_put_object(doc, declaration, "inputSchema"),
             *properties = json_put_object(doc, schema, "properties");
        json_put_str(doc, schema, "type", "object");
        EACH_ITEM (name, json_get(declaration, "takes"))
            json_put_str(doc, json_put_object(doc, properties, yyjson_mut_get_str(name)), "type",
                         "string");
        Declared declared = {json_str(declaration, "name"), &toolset,
                             json_text(json_arena(doc), declaration), act};
        PUSH(json_arena(doc), tools, tool_declared(doc, &declared));
    }
}

static Error *start(Arena *arena, const char *script_path, const char *address)
{
    JsonDoc *doc = json_doc(arena);
    char *text;
    size_t length;
    Json *script;
    const char *url;
    TRY(file_read(arena, script_path, &text, &length));
    TRY(json_parse(doc, text, length, &script));
    declare(doc, &catalog.tools, json_get(script, "tools"));
    declare(doc, &catalog.resources, json_get(script, "resources"));
    declare(doc, &catalog.prompts, json_get(script, "prompts"));
    http_mcp_server.catalog = fixtures;
    return server_start(arena, (ListenPlan){address}, &url);
}

int main(int count, char **words)
{
    static Arena arena;
    stop_on_signals();
    Error *error = count == 3 ? start(&arena, words[1], words[2])
                              : fail(&arena, ERR_INVALID, "give FIXTURES.json and HOST:PORT");
    if (error)
        fprintf(stderr, "%s\n", error->message);
    else
        server_run_until_stopped();
    stop_process(error != NULL);
}
