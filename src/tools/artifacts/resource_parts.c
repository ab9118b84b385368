#include "tools/artifacts/resource_parts.h"

#include <math.h>
#include <string.h>

#include "artifacts/run.h"
#include "base/buf.h"
#include "base/text.h"

static const char *filled(const Json *object, const char *key)
{
    const char *text = json_str(object, key);
    return text && *text ? text : NULL;
}

/* The strings that the list's items are, or hold under `key`. */
static Json *plucked(JsonDoc *doc, const Json *list, const char *key)
{
    Json *texts = json_array(doc);
    EACH_ITEM (item, list) {
        const char *text = yyjson_mut_is_str(item) ? yyjson_mut_get_str(item) : filled(item, key);
        if (text)
            json_add(texts, json_string(doc, text));
    }
    return texts;
}

static void put_metric(JsonDoc *doc, Json *definition, const Json *entry)
{
    const Json *parameters = json_get(entry, "type_params");
    const char *measure = filled(json_get(parameters, "measure"), "name");
    Strings parents =
        json_strings(json_arena(doc), json_get(json_get(entry, "depends_on"), "nodes"));
    Json *measures = plucked(doc, json_get(parameters, "input_measures"), "name");
    if (measure && !yyjson_mut_arr_size(measures))
        json_add(measures, json_string(doc, measure));
    /* Before manifest v10 a metric has the keys that come second here. */
    json_put_str(doc, definition, "metricType",
                 filled(entry, filled(entry, "type") ? "type" : "calculation_method"));
    json_put_str(doc, definition, "expression",
                 parameters ? filled(parameters, "expr") : filled(entry, "expression"));
    json_put_str(doc, definition, "sourceReference", parents.count ? parents.items[0] : measure);
    json_put(
        doc, definition, "filters",
        plucked(doc, json_get(json_get(entry, "filter"), "where_filters"), "where_sql_template"));
    json_put_str(doc, definition, "timeGranularity", filled(entry, "time_granularity"));
    json_put(doc, definition, "measures", measures);
    json_put(doc, definition, "metrics", plucked(doc, json_get(parameters, "metrics"), "name"));
}

static void put_semantic_model(JsonDoc *doc, Json *definition, const Json *entry)
{
    static const char *const MEMBERS[] = {"entities", "measures", "dimensions"};
    json_put_str(doc, definition, "sourceReference", filled(entry, "model"));
    json_put_str(doc, definition, "defaultTimeDimension",
                 filled(json_get(entry, "defaults"), "agg_time_dimension"));
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
        json_put(doc, definition, MEMBERS[i], plucked(doc, json_get(entry, MEMBERS[i]), "name"));
}

Json *definition_json(JsonDoc *doc, const DbtNode *node, const Json *entry)
{
    if (!node_is(node, "metric") && !node_is(node, "semantic_model"))
        return NULL;
    Json *definition = json_object(doc);
    json_put_str(doc, definition, "kind", node->type);
    json_put_str(doc, definition, "label", filled(entry, "label"));
    json_put_str(doc, definition, "description", node->description);
    (node_is(node, "metric") ? put_metric : put_semantic_model)(doc, definition, entry);
    return definition;
}

static bool is_one_of(const char *word, const char *spaced_words)
{
    size_t length = strlen(word);
    for (const char *at = spaced_words; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == length && !strncmp(at, word, length))
            return true;
    return false;
}

static const char *materialization_of(Arena *arena, const DbtNode *node)
{
    if (is_one_of(node->type, "seed snapshot operation"))
        return node->type;
    if (node_is_test(node))
        return "test";
    const char *name =
        text_lower(arena, text_trim(arena, node->materialized ? node->materialized : ""));
    name = text_replace(arena, text_replace(arena, name, " ", "_"), "-", "_");
    return is_one_of(name, "table view incremental ephemeral materialized_view") ? name : "unknown";
}

Json *semantics_json(JsonDoc *doc, const Snapshot *snapshot, const DbtNode *node, const Json *entry)
{
    static const char *const COPIED[][2] = {{"incrementalStrategy", "incremental_strategy"},
                                            {"uniqueKey", "unique_key"},
                                            {"onSchemaChange", "on_schema_change"},
                                            {"fullRefreshCapable", "full_refresh"}};
    const char *kind = materialization_of(json_arena(doc), node);
    bool creates = is_one_of(kind, "table view incremental materialized_view seed snapshot");
    bool from_manifest = node->relation_name || node->materialized;
    Json *semantics = json_object(doc);
    json_put_str(doc, semantics, "resourceType", node->type);
    json_put_str(doc, semantics, "materialization", kind);
    json_put_bool(doc, semantics, "persisted", creates || node_is(node, "source"));
    json_put_bool(doc, semantics, "createsRelation", creates);
    json_put_bool(doc, semantics, "compiledIntoParent", text_is(kind, "ephemeral"));
    json_put_str_if(doc, semantics, "relationName", node->relation_name);
    json_put_str_if(doc, semantics, "adapterType", snapshot->adapter_type);
    for (size_t i = 0; i < COUNT_OF(COPIED); i++) {
        Json *value = json_get(json_get(entry, "config"), COPIED[i][1]);
        if (!yyjson_mut_is_bool(value) && !yyjson_mut_get_len(value))
            continue;
        json_put(doc, semantics, COPIED[i][0], json_copy(doc, value));
        from_manifest = true;
    }
    if (text_is(kind, "unknown"))
        json_put_str_if(doc, semantics, "rawMaterialization", node->materialized);
    json_put_str(doc, semantics, "materializationSource", from_manifest ? "manifest" : "derived");
    return semantics;
}

static const char *with_commas(Arena *arena, const char *number)
{
    Buf text = {.arena = arena};
    size_t sign = *number == '-', digits = strspn(number + sign, "0123456789");
    buf_add(&text, number, sign);
    for (size_t i = 0; i < digits; i++) {
        buf_puts(&text, i && (digits - i) % 3 == 0 ? "," : "");
        buf_putc(&text, number[sign + i]);
    }
    buf_puts(&text, number + sign + digits);
    return buf_text(&text);
}

static Json *field_json(JsonDoc *doc, const char *key, Json *value)
{
    Arena *arena = json_arena(doc);
    bool numeric = yyjson_mut_is_num(value) || yyjson_mut_is_raw(value);
    value = numeric ? exact_number_json(doc, value) : json_copy(doc, value);
    numeric &= !yyjson_mut_is_null(value);
    const char *text =
        yyjson_mut_is_str(value) ? yyjson_mut_get_str(value) : json_text(arena, value);
    bool scalar = !yyjson_mut_is_ctn(value) && !yyjson_mut_is_null(value);
    Json *field = json_object(doc);
    json_put_str(doc, field, "key", key);
    json_put_str(doc, field, "label", key);
    json_put_str(doc, field, "kind",
                 numeric                     ? "number"
                 : yyjson_mut_is_bool(value) ? "boolean"
                                             : yyjson_mut_get_type_desc(value));
    json_put_str(doc, field, "displayValue", numeric ? with_commas(arena, text) : text);
    json_put_bool(doc, field, "isScalar", scalar);
    if (scalar)
        json_put(doc, field, "sortValue",
                 yyjson_mut_is_bool(value) ? yyjson_mut_sint(doc, yyjson_mut_get_bool(value))
                                           : value);
    return field;
}

Json *response_fields_json(JsonDoc *doc, const NodeResult *result)
{
    Arena *arena = json_arena(doc);
    Json *response = result_response(doc, result);
    if (!response)
        return NULL;
    Json *flat = json_object(doc), *fields = json_array(doc);
    EACH_MEMBER (key, value, response) {
        EACH_MEMBER (inner_key, inner, value)
            json_put(doc, flat, arena_printf(arena, "%s.%s", key, inner_key),
                     json_copy(doc, inner));
        if (!yyjson_mut_obj_size(value))
            json_put(doc, flat, key, json_copy(doc, value));
    }
    Strings keys = json_keys(arena, flat);
    strings_sort(&keys);
    for (size_t i = 0; i < keys.count; i++)
        json_add(fields, field_json(doc, keys.items[i], yyjson_mut_obj_get(flat, keys.items[i])));
    return fields;
}

static Json *first_stat(JsonDoc *doc, const Json *stats, const char *const names[3])
{
    for (size_t i = 0; i < 3; i++) {
        const Json *value = json_get(json_get(stats, names[i]), "value");
        if (!isnan(lenient_number(value)))
            return exact_number_json(doc, value);
    }
    return NULL;
}

Json *catalog_stats_json(JsonDoc *doc, const DbtNode *node)
{
    static const char *const BYTES[] = {"bytes", "num_bytes", "size"};
    static const char *const ROWS[] = {"row_count", "num_rows", "rows"};
    const Json *table = span_json(doc, node->catalog);
    if (!table)
        return NULL;
    Json *stats = json_object(doc);
    json_put_int(doc, stats, "columnCount",
                 (int64_t)yyjson_mut_obj_size(json_get(table, "columns")));
    json_put_str(doc, stats, "tableType", filled(json_get(table, "metadata"), "type"));
    json_put(doc, stats, "bytes", first_stat(doc, json_get(table, "stats"), BYTES));
    json_put(doc, stats, "rowCount", first_stat(doc, json_get(table, "stats"), ROWS));
    return stats;
}

static const char *threshold_text(Arena *arena, const Json *threshold)
{
    const Json *count = json_get(threshold, "count");
    const char *period = filled(threshold, "period");
    return count && period ? arena_printf(arena, "%s %s", json_text(arena, count), period) : NULL;
}

Json *freshness_json(JsonDoc *doc, const DbtNode *node)
{
    const NodeFreshness *result = node->freshness;
    if (!result)
        return NULL;
    Arena *arena = json_arena(doc);
    const Json *given = json_get(span_json(doc, result->json), "criteria");
    Json *freshness = json_object(doc), *criteria = given ? json_object(doc) : NULL;
    if (given) {
        json_put_str(doc, criteria, "warnAfter",
                     threshold_text(arena, json_get(given, "warn_after")));
        json_put_str(doc, criteria, "errorAfter",
                     threshold_text(arena, json_get(given, "error_after")));
        json_put_str(doc, criteria, "filter", filled(given, "filter"));
    }
    json_put_str(doc, freshness, "status", status_label(arena, result->status));
    json_put_str(doc, freshness, "statusTone", tone_name(status_tone(result->status)));
    json_put_str(doc, freshness, "maxLoadedAt", result->max_loaded_at);
    json_put_str(doc, freshness, "snapshottedAt", result->snapshotted_at);
    json_put(doc, freshness, "ageSeconds", number_json(doc, result->age_seconds));
    json_put(doc, freshness, "criteria", criteria);
    json_put_str(doc, freshness, "error", result->error);
    if (isnan(result->age_seconds) && !result->max_loaded_at)
        json_put_str(doc, freshness, "caveat", "Freshness was not measured.");
    else if (text_starts(result->max_loaded_at ? result->max_loaded_at : "", "0001-"))
        json_put_str(doc, freshness, "caveat", "The table has no rows, so its age means nothing.");
    return freshness;
}
