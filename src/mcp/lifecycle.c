
#include "mcp/methods.h"

const char *const revision_names[] = {"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25",
                                      "2026-07-28"};

Json *server_info(JsonDoc *doc)
{
    Json *info = json_object(doc);
    json_put_str(doc, info, "name", "plumbline");
    json_put_str(doc, info, "version", PLUMBLINE_VERSION);
    return info;
}

static void put_abilities(Request *request, Json *result)
{
    JsonDoc *doc = request->call.doc;
    Json *capabilities = json_put_object(doc, result, "capabilities");
    json_put_object(doc, capabilities, "tools");
    json_put_bool(doc, json_put_object(doc, capabilities, "resources"), "subscribe", true);
    json_put_object(doc, capabilities, "prompts");
    json_put_object(doc, capabilities, "logging");
    if (request->revision >= MCP_2025_03_26)
        json_put_object(doc, capabilities, "completions");
    if (is_modern(request)) {
        Json *extensions = json_put_object(doc, capabilities, "extensions");
        json_put_object(doc, extensions, META_KEY("tasks"));
        json_put_object(doc, extensions, META_KEY("ui"));
    }
    json_put_str_if(doc, result, "instructions", request->session->server->instructions);
}

Error *initialize(Request *request, Json **result)
{
    const char *wanted;
    TRY(required_string(request, request->params, "protocolVersion", &wanted));
    Revision revision = mcp_revision_named(wanted);
    if (revision > MCP_2025_11_25)
        revision = MCP_2025_11_25;
    request->session->revision = request->revision = revision;
    request->session->abilities = abilities_in(json_get(request->params, "capabilities"));
    request->session->greeted = true;

    JsonDoc *doc = request->call.doc;
    *result = json_object(doc);
    json_put_str(doc, *result, "protocolVersion", revision_names[revision]);
    json_put(doc, *result, "serverInfo", server_info(doc));
    put_abilities(request, *result);
    return NULL;
}

Error *discover(Request *request, Json **result)
{
    JsonDoc *doc = request->call.doc;
    *result = json_object(doc);
    json_add(json_put_array(doc, *result, "supportedVersions"),
             json_string(doc, revision_names[MCP_2026_07_28]));
    put_abilities(request, *result);
    put_cache_hints(request, *result, TTL_FIXED_MS);
    return NULL;
}

Error *ping(Request *request, Json **result)
{
    *result = json_object(request->call.doc);
    return NULL;
}

Error *log_level_named(Request *request, const Json *name, LogLevel *out)
{
    for (*out = LOG_DEBUG; *out < LOG_LEVELS; ++*out)
        if (yyjson_mut_equals_str((Json *)name, log_level_name(*out)))
            return NULL;
    return rpc_fail(request, RPC_INVALID_PARAMS, "Unknown log level: %s",
                    json_text(&request->arena, name));
}

Error *set_log_level(Request *request, Json **result)
{
    LogLevel level;
    TRY(log_level_named(request, json_get(request->params, "level"), &level));
    LOCKED(&mcp_mutex);
    request->session->log_level = level;
    *result = json_object(request->call.doc);
    return NULL;
}
