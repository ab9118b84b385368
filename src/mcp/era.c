#include <string.h>

#include "base/crypto.h"
#include "base/text.h"
#include "mcp/methods.h"

Revision mcp_revision_named(const char *name)
{
    Revision revision = MCP_2024_11_05;
    while (revision < MCP_2026_07_28 && !text_is(revision_names[revision], name))
        revision++;
    return revision;
}

const Json *client_capabilities(const Request *request)
{
    return json_get(json_get(request->params, "_meta"), META_KEY("clientCapabilities"));
}

static const char *header_value(Arena *arena, const char *value)
{
    static const char opening[] = "=?base64?", closing[] = "?=";
    size_t length, wrapping = strlen(opening) + strlen(closing);
    if (!value || strlen(value) < wrapping || !text_starts(value, opening) ||
        !text_ends(value, closing))
        return value;
    const char *encoded = arena_strndup(arena, value + strlen(opening), strlen(value) - wrapping);
    const char *decoded = base64_decode(arena, encoded, &length);
    return decoded && text_is(base64_encode(arena, decoded, strlen(decoded)), encoded) ? decoded
                                                                                       : NULL;
}

static Error *check_header(Request *request, const char *name, const char *value,
                           const char *expected)
{
    if (text_is(value, expected))
        return NULL;
    return rpc_fail(request, RPC_HEADER_MISMATCH,
                    "The header %s is missing or differs from the body", name);
}

static Error *check_routing_headers(Request *request, const McpHeaders *headers)
{
    TRY(check_header(request, "Mcp-Method", headers->method, request->method));
    const char *method = request->method;
    const char *key = text_is(method, "tools/call") || text_is(method, "prompts/get") ? "name"
                      : text_is(method, "resources/read")                             ? "uri"
                      : text_starts(method, "tasks/")                                 ? "taskId"
                                                                                      : NULL;
    const char *name = key ? json_str(request->params, key) : NULL;
    return name ? check_header(request, "Mcp-Name", header_value(&request->arena, headers->name),
                               name)
                : NULL;
}

static Error *unsupported_version(Request *request, const char *version)
{
    JsonDoc *doc = request->call.doc;
    Error *error = rpc_fail(request, RPC_UNSUPPORTED_VERSION, "Unsupported protocol version");
    error->detail = json_object(doc);
    json_add(json_put_array(doc, error->detail, "supported"),
             json_string(doc, revision_names[MCP_2026_07_28]));
    json_put_str(doc, error->detail, "requested", version);
    return error;
}

Error *read_era(Request *request, const McpHeaders *headers)
{
    Json *meta = json_get(request->params, "_meta");
    if (headers && headers->version && !text_is(request->method, "initialize"))
        request->revision = mcp_revision_named(headers->version);
    if (json_get(meta, META_KEY("protocolVersion")) || text_is(request->method, "server/discover"))
        request->revision = MCP_2026_07_28;
    if (!is_modern(request))
        return NULL;

    const char *version = json_str(meta, META_KEY("protocolVersion"));
    if (!version || !yyjson_mut_is_obj((Json *)client_capabilities(request))) {
        request->http_status = 400;
        return rpc_fail(request, RPC_INVALID_PARAMS, "_meta needs %s and %s",
                        META_KEY("protocolVersion"), META_KEY("clientCapabilities"));
    }
    if (headers)
        TRY(check_header(request, "MCP-Protocol-Version", headers->version, version));
    if (!text_is(version, revision_names[MCP_2026_07_28]))
        return unsupported_version(request, version);
    if (headers)
        TRY(check_routing_headers(request, headers));
    Json *level = json_get(meta, META_KEY("logLevel"));
    return level ? log_level_named(request, level, &request->log_level) : NULL;
}
