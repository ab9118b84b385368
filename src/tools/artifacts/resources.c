/* The dbt-tools:// resources. */
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/answers.h"

static Json *enveloped(Call *call, const RootView *root, const char *key, Json *payload)
{
    Json *body = root_state_json(call->doc, root);
    json_put(call->doc, body, key, payload);
    return body;
}

/* MCP has one answer, invalid parameters, for whatever the URI cannot be read from. */
static Error *root_to_read(Call *call, RootView *root)
{
    Error *error = active_root(call, root);
    if (error && error->code == ERR_CONFIG)
        error->code = ERR_INVALID;
    return error;
}

static Error *named_node(Call *call, RootView *root, const DbtNode **node)
{
    TRY(root_to_read(call, root));
    return node_argument(call, root->snapshot, node);
}

Error *resource_artifact_status(Call *call, Json **out)
{
    RootView root;
    Json *status = status_json(call, &root);
    *out = enveloped(call, &root, "status", status);
    return NULL;
}

Error *resource_run_summary(Call *call, Json **out)
{
    RootView root;
    TRY(root_to_read(call, &root));
    *out = enveloped(call, &root, "summary", run_summary_json(call, root.snapshot));
    return NULL;
}

Error *resource_dbt_resource(Call *call, Json **out)
{
    RootView root;
    const DbtNode *node;
    TRY(named_node(call, &root, &node));
    *out = enveloped(call, &root, "resource", resource_json(call, root.snapshot, node, false));
    return NULL;
}

Error *resource_dependencies(Call *call, Json **out)
{
    const char *direction = arg_str(call, "direction");
    if (!text_is(direction, "upstream") && !text_is(direction, "downstream"))
        return fail(call->arena, ERR_INVALID,
                    "the direction must be upstream or downstream, not %s", direction);
    RootView root;
    const DbtNode *node;
    TRY(named_node(call, &root, &node));
    *out = enveloped(
        call, &root, "dependencies",
        all_dependencies_json(call, root.snapshot, node,
                              text_is(direction, "upstream") ? GRAPH_UPSTREAM : GRAPH_DOWNSTREAM));
    return NULL;
}

Error *complete_directions(Call *call, Strings *out)
{
    *out = text_split(call->arena, "upstream downstream", " ");
    return NULL;
}

static Error *read_sql(Call *call, const char *kind,
                       const char *(*code_of)(Arena *, const DbtNode *))
{
    RootView root;
    const DbtNode *node;
    TRY(named_node(call, &root, &node));
    call->text = bounded_sql(call->arena, code_of(call->arena, node));
    if (!call->text)
        return fail(call->arena, ERR_NOT_FOUND, "the artifacts hold no %s SQL for %s", kind,
                    node->id);
    if (root.stale)
        call->text = arena_printf(call->arena, "%s\n-- dbt-tools: stale; see dbt-tools://status\n",
                                  call->text);
    return NULL;
}

Error *resource_raw_sql(Call *call, Json **out)
{
    (void)out;
    return read_sql(call, "raw", node_raw_code);
}

Error *resource_compiled_sql(Call *call, Json **out)
{
    (void)out;
    return read_sql(call, "compiled", node_compiled_code);
}
