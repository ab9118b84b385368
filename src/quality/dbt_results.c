#include "quality/dbt_results.h"

#include <math.h>

#include "base/text.h"

static const char *dimension_of(const char *test)
{
    static const char *const known[][2] = {{"not_null", "completeness"},
                                           {"unique", "uniqueness"},
                                           {"unique_combination_of_columns", "uniqueness"},
                                           {"accepted_values", "validity"},
                                           {"accepted_range", "validity"},
                                           {"relationships", "integrity"},
                                           {"freshness", "timeliness"},
                                           {"recency", "timeliness"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_is(test, known[i][0]))
            return known[i][1];
    return NULL;
}

static Json *definition_new(Call *call, const char *dbt_id, const char *name, const char *test,
                            Json *config)
{
    JsonDoc *doc = call->doc;
    Json *definition = json_object(doc);
    json_put_str(doc, definition, "dbt_id", dbt_id);
    json_put_str(doc, definition, "name", name);
    json_put_str(doc, definition, "kind", text_is(test, "freshness") ? "freshness" : "expectation");
    json_put_str(doc, definition, "expectation_type", arena_printf(call->arena, "dbt:%s", test));
    json_put_str(doc, definition, "dimension", dimension_of(test));
    json_put(doc, definition, "config", config);
    return definition;
}

/* Gives the result's observed_value, for the caller to fill. */
static Json *result_new(Call *call, Check *check, const char *status, double metric)
{
    JsonDoc *doc = call->doc;
    check->result = json_object(doc);
    json_put_str(doc, check->result, "status", status);
    if (isfinite(metric) && !text_is(status, "error") && !text_is(status, "skip"))
        json_put_real(doc, check->result, "metric_value", metric);
    json_put(doc, check->result, "expected_value",
             json_copy(doc, json_get(check->definition, "config")));
    return json_put_object(doc, check->result, "observed_value");
}

/* A status that we do not know is no verdict. */
static const char *test_status(const char *status)
{
    if (text_is(status, "pass") || text_is(status, "success"))
        return "pass";
    if (text_is(status, "warn") || text_is(status, "fail") || text_is(status, "error"))
        return status;
    return text_is(status, "runtime error") ? "error" : "skip";
}

static Check test_verdict(Call *call, const NodeResult *outcome)
{
    const DbtNode *test = outcome->node;
    Json *config = json_object(call->doc);
    json_put_str_if(call->doc, config, "column", test->column_name);
    const char *type = test->test_name              ? test->test_name
                       : node_is(test, "unit_test") ? "unit_test"
                                                    : "singular";
    Check check = {definition_new(call, test->id, test->name, type, config)};
    const char *status = test_status(outcome->status);
    Json *observed = result_new(call, &check, status, outcome->failures);
    if (text_is(status, "error"))
        json_put_str(call->doc, observed, "error", outcome->message);
    else if (text_is(status, "skip"))
        json_put_str(call->doc, observed, "reason",
                     arena_printf(call->arena, "dbt's status was %s", outcome->status));
    else if (isfinite(outcome->failures))
        json_put_int(call->doc, observed, "observed_value", (int64_t)outcome->failures);
    if (isfinite(outcome->seconds))
        json_put_int(call->doc, check.result, "duration_ms", llround(outcome->seconds * 1000));
    return check;
}

DbtVerdictList dbt_test_verdicts(Call *call, const Snapshot *snapshot)
{
    DbtVerdictList list = {0};
    Map by_subject = {0};
    bool saw_the_data = snapshot->executed && !snapshot->lacks_data;
    for (size_t i = 0; saw_the_data && i < snapshot->results.count; i++) {
        const NodeResult *outcome = &snapshot->results.items[i];
        if (!outcome->node || !node_is_test(outcome->node))
            continue;
        const DbtNode *subject = outcome->node->tested ? outcome->node->tested : outcome->node;
        DbtVerdicts *verdicts = map_get(&by_subject, subject->id);
        if (!verdicts) {
            verdicts = NEW(call->arena, DbtVerdicts);
            verdicts->subject = subject;
            map_put(call->arena, &by_subject, subject->id, verdicts);
            PUSH(call->arena, &list, verdicts);
        }
        PUSH(call->arena, &verdicts->checks, test_verdict(call, outcome));
    }
    return list;
}

/* For freshness, dbt's "error" is a verdict: the data is too old. */
static Check freshness_verdict(Call *call, const NodeFreshness *measured)
{
    Json *criteria = json_get(span_json(call->doc, measured->json), "criteria");
    Check check = {
        definition_new(call, measured->id, "source freshness", "freshness",
                       criteria ? json_copy(call->doc, criteria) : json_object(call->doc))};
    const char *status =
        text_is(measured->status, "error") ? "fail" : test_status(measured->status);
    double hours = round(measured->age_seconds / 3.6) / 1000;
    Json *observed = result_new(call, &check, status, hours);
    if (text_is(status, "error")) {
        json_put_str(call->doc, observed, "error", measured->error);
    } else {
        json_put_str(call->doc, observed, "max_timestamp", measured->max_loaded_at);
        json_put_real(call->doc, observed, "age_hours", hours);
    }
    return check;
}

DbtVerdictList dbt_freshness_verdicts(Call *call, const Snapshot *snapshot)
{
    DbtVerdictList list = {0};
    for (size_t i = 0; i < snapshot->measured.count; i++) {
        DbtVerdicts *verdicts = NEW(call->arena, DbtVerdicts);
        verdicts->subject = snapshot_node(snapshot, snapshot->measured.items[i].id);
        if (!verdicts->subject)
            continue;
        PUSH(call->arena, &verdicts->checks, freshness_verdict(call, &snapshot->measured.items[i]));
        PUSH(call->arena, &list, verdicts);
    }
    return list;
}
