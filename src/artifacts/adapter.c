/* What a warehouse reported about one node, and how statuses are shown. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "artifacts/run.h"
#include "base/text.h"

const AdapterField adapter_numbers[METRIC_COUNT] = {
    [METRIC_BYTES_PROCESSED] = {"bytesProcessed", "data_scanned_in_bytes", "bytes_processed"},
    [METRIC_BYTES_BILLED] = {"bytesBilled", "bytes_billed"},
    [METRIC_SLOT_MS] = {"slotMs", "slot_ms"},
    [METRIC_ROWS_AFFECTED] = {"rowsAffected", "rows_affected"},
    [METRIC_ROWS_INSERTED] = {"rowsInserted", "rows_inserted"},
    [METRIC_ROWS_UPDATED] = {"rowsUpdated", "rows_updated"},
    [METRIC_ROWS_DELETED] = {"rowsDeleted", "rows_deleted"},
    [METRIC_ROWS_DUPLICATED] = {"rowsDuplicated", "rows_duplicates"},
};

static const AdapterField ADAPTER_TEXTS[] = {
    {"adapterCode", "code"},     {"adapterMessage", "_message"}, {"queryId", "query_id", "job_id"},
    {"projectId", "project_id"}, {"location", "location"},
};

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\r\n")];
}

double lenient_number(const Json *value)
{
    Json *json = (Json *)value;
    const char *text =
        yyjson_mut_is_raw(json) ? yyjson_mut_get_raw(json) : yyjson_mut_get_str(json);
    double number = yyjson_mut_is_num(json) ? yyjson_mut_get_num(json) : NAN;
    if (!is_blank(text)) {
        char *rest;
        number = strtod(text, &rest);
        number = is_blank(rest) ? number : NAN;
    }
    return isfinite(number) ? number : NAN;
}

Json *number_json(JsonDoc *doc, double number)
{
    if (!isfinite(number))
        return yyjson_mut_null(doc);
    return fabs(number) <= 0x1p53 && number == (double)(int64_t)number
               ? yyjson_mut_sint(doc, (int64_t)number)
               : yyjson_mut_real(doc, number);
}

Json *exact_number_json(JsonDoc *doc, const Json *value)
{
    double number = lenient_number(value);
    if (isnan(number) || fabs(number) < 0x1p53 || yyjson_mut_is_real((Json *)value))
        return number_json(doc, number);
    return yyjson_mut_is_str((Json *)value) ? json_copy(doc, value)
                                            : json_string(doc, json_text(json_arena(doc), value));
}

Json *adapter_response(JsonDoc *doc, Json *member)
{
    const char *text = yyjson_mut_get_str(member);
    if (text && json_parse(doc, text, strlen(text), &member))
        return NULL;
    return yyjson_mut_is_obj(member) ? member : NULL;
}

Json *result_response(JsonDoc *doc, const NodeResult *result)
{
    return adapter_response(doc, json_get(span_json(doc, result->json), "adapter_response"));
}

static const char *adapter_text(const Json *response, const AdapterField *field)
{
    const char *text = json_str(response, field->key);
    if (is_blank(text) && field->fallback_key)
        text = json_str(response, field->fallback_key);
    return is_blank(text) ? NULL : text;
}

static Json *adapter_number(const Json *response, const AdapterField *field)
{
    Json *value = json_get(response, field->key);
    return isnan(lenient_number(value)) && field->fallback_key
               ? json_get(response, field->fallback_key)
               : value;
}

void adapter_measure(const Json *response, NodeResult *result)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        result->metrics[i] = lenient_number(adapter_number(response, &adapter_numbers[i]));
        result->has_adapter_data |= !isnan(result->metrics[i]);
    }
    for (size_t i = 0; i < COUNT_OF(ADAPTER_TEXTS); i++)
        result->has_adapter_data |= adapter_text(response, &ADAPTER_TEXTS[i]) != NULL;
}

Json *adapter_metrics_json(JsonDoc *doc, const NodeResult *result)
{
    Json *response = result_response(doc, result);
    Strings keys = json_keys(json_arena(doc), response);
    if (!keys.count)
        return NULL;
    Json *metrics = json_object(doc);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (!isnan(result->metrics[i]))
            json_put(doc, metrics, adapter_numbers[i].name,
                     exact_number_json(doc, adapter_number(response, &adapter_numbers[i])));
    for (size_t i = 0; i < COUNT_OF(ADAPTER_TEXTS); i++)
        json_put_str_if(doc, metrics, ADAPTER_TEXTS[i].name,
                        adapter_text(response, &ADAPTER_TEXTS[i]));
    json_put(doc, metrics, "rawKeys", json_string_array(doc, &keys));
    return metrics;
}

const char *status_label(Arena *arena, const char *status)
{
    Strings words = text_split(arena, status ? status : "", " \t\r\n_-");
    for (size_t i = 0; i < words.count; i++)
        words.items[i] = arena_printf(arena, "%c%s", toupper((unsigned char)words.items[i][0]),
                                      words.items[i] + 1);
    return words.count ? text_join(arena, &words, " ") : "Unknown";
}

static const struct {
    const char *name, *labels[11];
} TONES[] = {
    [TONE_NEUTRAL] = {"neutral"},
    [TONE_POSITIVE] = {"positive", {"success", "pass", "passed"}},
    [TONE_WARNING] = {"warning", {"warn", "warning"}},
    [TONE_DANGER] = {"danger",
                     {"error", "errors", "errored", "fail", "failed", "failure", "failures",
                      "run error", "runtime error", "compile error", "database error"}},
    [TONE_SKIPPED] = {"skipped", {"skipped", "no op"}},
};

StatusTone status_tone(const char *status)
{
    AUTO(arena_release) Arena scratch = {0};
    const char *label = status_label(&scratch, status);
    for (size_t tone = 0; tone < COUNT_OF(TONES); tone++)
        for (size_t i = 0; i < COUNT_OF(TONES[tone].labels); i++)
            if (text_is_nocase(label, TONES[tone].labels[i]))
                return (StatusTone)tone;
    return TONE_NEUTRAL;
}

const char *tone_name(StatusTone tone)
{
    return TONES[tone].name;
}
