#include <math.h>
#include <string.h>

#include "artifacts/run.h"
#include "base/table.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active.h"
#include "tools/artifacts/answers.h"
#include "tools/artifacts/resource_parts.h"

enum { LONGEST_SQL = 256 << 10 };

const char *bounded_sql(Arena *arena, const char *sql)
{
    if (!sql || strlen(sql) <= LONGEST_SQL)
        return sql;
    return arena_printf(arena, "%.*s\n-- dbt-tools: SQL truncated after %d bytes\n",
                        (int)utf8_fit(sql, strlen(sql), LONGEST_SQL), sql, LONGEST_SQL);
}

static void put_if(JsonDoc *doc, Json *object, const char *key, Json *value)
{
    if (value)
        json_put(doc, object, key, value);
}

static const char *attached_target(Arena *arena, const DbtNode *node)
{
    const char *column = node_is_test(node) ? node->column_name : NULL;
    if (node->tested && column)
        return arena_printf(arena, "%s.%s", node->tested->name, column);
    return node->tested ? node->tested->name : column;
}

static void put_result(Call *call, Json *resource, const Snapshot *snapshot,
                       const NodeResult *result)
{
    JsonDoc *doc = call->doc;
    json_put_str(doc, resource, "status",
                 result ? status_label(call->arena, result->status) : NULL);
    json_put_str(doc, resource, "statusTone",
                 tone_name(status_tone(result ? result->status : NULL)));
    json_put(doc, resource, "executionTime", number_json(doc, result ? result->seconds : NAN));
    json_put_str(doc, resource, "threadId", result ? result->thread_id : NULL);
    if (!result)
        return;
    json_put_str_if(doc, resource, "statusCaveat", run_caveat(call->arena, snapshot));
    json_put_str_if(doc, resource, "runResultMessage",
                    result->message ? text_trim(call->arena, result->message) : NULL);
    if (!isnan(result->failures))
        json_put(doc, resource, "failures", number_json(doc, result->failures));
    put_if(doc, resource, "adapterMetrics", adapter_metrics_json(doc, result));
    put_if(doc, resource, "adapterResponseFields", response_fields_json(doc, result));
}

Json *resource_json(Call *call, const Snapshot *snapshot, const DbtNode *node, bool with_code)
{
    JsonDoc *doc = call->doc;
    Arena *arena = call->arena;
    const Json *entry = span_json(doc, node->json);
    Json *resource = json_object(doc);
    json_put_str(doc, resource, "uniqueId", node->id);
    json_put_str(doc, resource, "name", node->name);
    json_put_str(doc, resource, "resourceType", node->type);
    json_put_str(doc, resource, "packageName", node->package ? node->package : "");
    put_if(doc, resource, "tags", node->tags.count ? json_string_array(doc, &node->tags) : NULL);
    json_put_str(doc, resource, "path", node->path);
    json_put_str(doc, resource, "originalFilePath", node->original_file_path);
    json_put_str(doc, resource, "patchPath", node->patch_path);
    json_put_str(doc, resource, "database", node->database);
    json_put_str(doc, resource, "schema", node->schema);
    json_put_str(doc, resource, "description", node->description);
    if (with_code) {
        json_put_str(doc, resource, "compiledCode",
                     bounded_sql(arena, node_compiled_code(arena, node)));
        json_put_str(doc, resource, "rawCode", bounded_sql(arena, node_raw_code(arena, node)));
    }
    json_put(doc, resource, "definition", definition_json(doc, node, entry));
    put_result(call, resource, snapshot, node->result);
    json_put(doc, resource, "semantics", semantics_json(doc, snapshot, node, entry));
    json_put_str_if(doc, resource, "testAttachedTarget", attached_target(arena, node));
    put_if(doc, resource, "catalogStats", catalog_stats_json(doc, node));
    put_if(doc, resource, "sourceFreshness", freshness_json(doc, node));
    return resource;
}

Error *tool_dbt_tools_get_resource(Call *call, Json **out)
{
    const Snapshot *snapshot;
    const DbtNode *node;
    TRY(active_snapshot(call, &snapshot));
    *out = json_object(call->doc);
    put_notes(call, *out);
    Error *unknown = node_argument(call, snapshot, &node);
    if (unknown)
        note_unknown_node(call, unknown);
    Json *resource = unknown ? yyjson_mut_null(call->doc)
                             : resource_json(call, snapshot, node, arg_bool(call, "includeCode"));
    call->text = json_text(call->arena, resource);
    json_put(call->doc, *out, "resource", resource);
    if (call->door == DOOR_CLI)
        call->display = unknown ? "" : result_text(call->arena, resource);
    return NULL;
}
