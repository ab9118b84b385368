#include "analysis/health.h"

#include <string.h>

#include "analysis/evidence.h"
#include "base/clock.h"
#include "base/first.h"
#include "base/text.h"
#include "quality/dbt_history.h"
#include "quality/standing.h"

enum { MOST_LISTED = 25 };

/* From best to worst. */
typedef enum { HEALTHY, UNKNOWN, WARNING, FAILING } Verdict;
static const char *const verdict_names[] = {"healthy", "unknown", "warning", "failing"};

typedef struct {
    const ProjectNode *node;
    Verdict verdict;
    const char *detail;
} Trouble;

typedef struct {
    Call *call;
    Evidence evidence;
    Json *check_statuses; /* by id, of the nodes whose checks are in trouble */
    Trouble *troubles;    /* by position, once worked out */

    /* Of the node at hand. */
    const ProjectNode *node;
    Json *result;
    Strings reasons[FAILING + 1];
    double built_at; /* 0 if unknown */
} Exam;

static PRINTF(3, 4) void find(Exam *exam, Verdict verdict, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (exam->reasons[verdict].count < MOST_LISTED)
        PUSH(exam->call->arena, &exam->reasons[verdict],
             arena_vprintf(exam->call->arena, format, values));
    va_end(values);
}

static Verdict verdict_of_build(BuildStatus status)
{
    return status == BUILD_FAILED                                  ? FAILING
           : status == BUILD_SKIPPED || status == BUILD_UNFINISHED ? WARNING
           : status >= BUILD_MISSING                               ? UNKNOWN
                                                                   : HEALTHY;
}

static Verdict verdict_of_status(const char *status)
{
    if (text_is(status, "fail") || text_is(status, "critical") || text_is(status, "error"))
        return FAILING;
    return text_is(status, "warn") ? WARNING : text_is(status, "pass") ? HEALTHY : UNKNOWN;
}

static void examine_build(Exam *exam)
{
    JsonDoc *doc = exam->call->doc;
    BuildState state = build_state(&exam->evidence, exam->node);
    Json *build = json_put_object(doc, exam->result, "build");
    json_put_str(doc, build, "status", build_status_name(state.status));
    json_put_str(doc, build, "at", state.at);
    json_put_bool(doc, build, "edited_since", state.edited);
    time_parse(FIRST_OF(state.at, ""), &exam->built_at);
    if (state.detail)
        find(exam, verdict_of_build(state.status), "%s", state.detail);
    if (state.edited)
        find(exam, WARNING, "it has changed since its last build");
    else if (state.may_be_edited)
        find(exam, UNKNOWN, "a macro, var or config of it may have changed since its last build");
    if (exam->evidence.later_failure)
        find(exam, WARNING, "%s", exam->evidence.later_failure);
}

typedef struct {
    const char *noun;
    int64_t counts[FAILING + 1], total;
    Json *problems;
} Tally;

/* A pass from before the last build says nothing of the rows that are there now. */
static void tally_add(Exam *exam, Tally *tally, const Json *check)
{
    const char *status = json_str(check, "status"), *name = json_str(check, "name");
    Verdict verdict = verdict_of_status(status);
    double at;
    if (verdict == HEALTHY && time_parse(FIRST_OF(json_str(check, "at"), ""), &at) &&
        at < exam->built_at - 0.001)
        verdict = UNKNOWN;
    tally->counts[verdict]++;
    tally->total++;
    if (verdict < WARNING)
        return;
    find(exam, verdict, "the %s %s last ended in %s", tally->noun, name, status);
    if (yyjson_mut_arr_size(tally->problems) < MOST_LISTED)
        json_add(tally->problems, json_copy(exam->call->doc, check));
}

static void put_tally(Exam *exam, const Tally *tally, const char *key)
{
    JsonDoc *doc = exam->call->doc;
    Json *json = json_put_object(doc, exam->result, key);
    json_put_int(doc, json, "total", tally->total);
    json_put_int(doc, json, "passed", tally->counts[HEALTHY]);
    json_put_int(doc, json, "warned", tally->counts[WARNING]);
    json_put_int(doc, json, "failed", tally->counts[FAILING]);
    json_put_int(doc, json, "not_run", tally->counts[UNKNOWN]);
    json_put(doc, json, "problems", tally->problems);
    if (tally->counts[UNKNOWN])
        find(exam, UNKNOWN, "%s that have not run since its last build: %lld of %lld", key,
             (long long)tally->counts[UNKNOWN], (long long)tally->total);
}

/* The store files a singular test under just one of the tables that it reads. */
static Error *singular_test_record(Call *call, const ProjectNode *test, const Json **out)
{
    *out = NULL;
    for (size_t i = 0; !*out && i < test->parents.count; i++) {
        Json *standing;
        TRY(resource_standing(call, test->parents.items[i]->id, &standing));
        EACH_ITEM (check, json_get(standing, "checks"))
            *out = text_is(json_str(check, "dbt_id"), test->id) ? check : *out;
    }
    return NULL;
}

static bool is_same_test(Exam *exam, const ProjectTest *test, const DbtNode *recorded)
{
    const char *dot = strrchr(test->name, '.');
    if (!text_is(dot ? dot + 1 : test->name, recorded->test_name) ||
        !strstr(FIRST_OF(recorded->column_name, ""), FIRST_OF(test->column, "")))
        return false;
    const Json *entry = test->arguments ? span_json(exam->call->doc, recorded->json) : NULL;
    EACH_MEMBER (key, value, json_get(json_get(entry, "test_metadata"), "kwargs"))
        if (json_get(test->arguments, key) &&
            !yyjson_mut_equals(value, json_get(test->arguments, key)))
            return false;
    return true;
}

/* An edited test is another test, of which the old one's pass says nothing. */
static void examine_edited_tests(Exam *exam)
{
    const Snapshot *snapshot = exam->evidence.snapshot;
    const DbtNode *recorded = snapshot ? snapshot_node(snapshot, exam->node->id) : NULL;
    if (!recorded || exam->evidence.index->shared_files_modified <= exam->evidence.results_at)
        return;
    Vertices children = graph_next(&snapshot->graph, recorded->vertex, GRAPH_DOWNSTREAM);
    for (size_t i = 0; i < exam->node->tests.count; i++) {
        const ProjectTest *test = &exam->node->tests.items[i];
        bool found = false;
        for (size_t j = 0; !found && j < children.count; j++)
            found = is_same_test(exam, test, snapshot->nodes.items[children.items[j]]);
        if (!found)
            find(exam, UNKNOWN, "the test %s is new or edited, and has not run so", test->name);
    }
}

static Error *examine_tests(Exam *exam, const Json *standing)
{
    JsonDoc *doc = exam->call->doc;
    const ProjectNode *node = exam->node;
    Tally tests = {"test", .problems = json_array(doc)},
          checks = {"check", .problems = json_array(doc)};
    size_t generic = 0;
    EACH_ITEM (check, json_get(standing, "checks")) {
        const char *type = json_str(check, "expectation_type");
        if (text_is(type, "dbt:singular") || text_is(type, "dbt:freshness"))
            continue;
        generic += json_str(check, "dbt_id") && !text_is(type, "dbt:unit_test");
        tally_add(exam, json_str(check, "dbt_id") ? &tests : &checks, check);
    }
    for (; generic < node->tests.count; generic++)
        tally_add(exam, &tests, NULL);
    for (size_t i = 0; i < node->children.count; i++) {
        const Json *record;
        if (node->children.items[i]->kind != PROJECT_TEST)
            continue;
        TRY(singular_test_record(exam->call, node->children.items[i], &record));
        tally_add(exam, &tests, record);
    }
    examine_edited_tests(exam);
    put_tally(exam, &tests, "tests");
    put_tally(exam, &checks, "checks");
    if (!tests.total && !checks.total &&
        !(node->source && freshness_state(&exam->evidence, node).status))
        find(exam, UNKNOWN, "no test or check looks at its data");
    return NULL;
}

static void examine_incidents(Exam *exam, const Json *standing)
{
    JsonDoc *doc = exam->call->doc;
    size_t count = yyjson_mut_arr_size(json_get(standing, "incidents"));
    Json *incidents = json_put_array(doc, exam->result, "incidents");
    EACH_ITEM (incident, json_get(standing, "incidents")) {
        static const char *const keys[] = {"id", "status", "check_name", "latest_severity",
                                           "created_at"};
        Json *brief =
            yyjson_mut_arr_size(incidents) < MOST_LISTED ? json_add_object(doc, incidents) : NULL;
        for (size_t i = 0; brief && i < COUNT_OF(keys); i++)
            json_put_str(doc, brief, keys[i], json_str(incident, keys[i]));
    }
    if (count)
        find(exam, WARNING, "unresolved incidents: %zu", count);
    if (json_int(standing, "restricted_suite_count", 0))
        find(exam, UNKNOWN, "it has suites that you may not see");
}

static void examine_freshness(Exam *exam, const Vertices *lineage)
{
    JsonDoc *doc = exam->call->doc;
    FreshnessStatus worst = FRESHNESS_NOT_CONFIGURED;
    Json *sources = json_array(doc);
    for (size_t i = 0; i < lineage->count; i++) {
        const ProjectNode *node = exam->evidence.index->nodes.items[lineage->items[i]];
        FreshnessState state =
            node->source ? freshness_state(&exam->evidence, node) : (FreshnessState){0};
        worst = state.status > worst ? state.status : worst;
        if (state.status == FRESHNESS_UNKNOWN)
            find(exam, UNKNOWN, "%s: %s", node->label, state.detail);
        else if (state.status > FRESHNESS_UNKNOWN && node == exam->node)
            find(exam, state.status == FRESHNESS_ERROR ? FAILING : WARNING, "%s", state.detail);
        if (!state.status || yyjson_mut_arr_size(sources) >= MOST_LISTED)
            continue;
        Json *source = json_add_object(doc, sources);
        json_put_str(doc, source, "resource", node->label);
        json_put_str(doc, source, "status", freshness_status_name(state.status));
        json_put_str(doc, source, "detail", state.detail);
    }
    Json *freshness = json_put_object(doc, exam->result, "freshness");
    json_put_str(doc, freshness, "status", freshness_status_name(worst));
    json_put(doc, freshness, "sources", sources);
}

/* The worst that is known of a node. What is merely unknown is no trouble. */
static Trouble trouble_of(Exam *exam, const ProjectNode *node)
{
    if (exam->troubles[node->position].node)
        return exam->troubles[node->position];
    BuildState build = build_state(&exam->evidence, node);
    FreshnessState freshness =
        node->source ? freshness_state(&exam->evidence, node) : (FreshnessState){0};
    const char *status = json_str(exam->check_statuses, node->id);
    const Trouble candidates[] = {
        {node, build.status == BUILD_MISSING ? WARNING : verdict_of_build(build.status),
         build.detail},
        {node, verdict_of_status(freshness_status_name(freshness.status)), freshness.detail},
        {node, verdict_of_status(status),
         status ? arena_printf(exam->call->arena, "a test or check last ended in %s", status)
                : NULL},
        {node, build.edited ? WARNING : HEALTHY, "it has changed since its last build"},
    };
    Trouble worst = {node, UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        worst = candidates[i].verdict > worst.verdict ? candidates[i] : worst;
    return exam->troubles[node->position] = worst;
}

static Json *trouble_json(JsonDoc *doc, const Trouble *trouble)
{
    Json *json = json_object(doc);
    json_put_str(doc, json, "resource", trouble->node->label);
    json_put_str(doc, json, "severity", verdict_names[trouble->verdict]);
    json_put_str(doc, json, "detail", trouble->detail);
    return json;
}

/* The length of the longest path from each ancestor down to the node, which is last in `lineage`.
 * So the furthest failure has no failure above it. */
static size_t *distances(Exam *exam, const Vertices *lineage)
{
    const ProjectIndex *index = exam->evidence.index;
    size_t *distance = NEW_ARRAY(exam->call->arena, size_t, index->nodes.count);
    for (size_t i = lineage->count; i--;) {
        const ProjectNode *node = index->nodes.items[lineage->items[i]];
        for (size_t p = 0; p < node->parents.count; p++)
            if (distance[node->parents.items[p]->position] <= distance[node->position])
                distance[node->parents.items[p]->position] = distance[node->position] + 1;
    }
    return distance;
}

static void examine_upstream(Exam *exam, const Vertices *lineage)
{
    JsonDoc *doc = exam->call->doc;
    Json *listed = json_put_array(doc, exam->result, "upstream_problems");
    const size_t *distance = distances(exam, lineage);
    Trouble cause = {0};
    size_t count = 0;
    for (size_t i = 0; i < lineage->count; i++) {
        const ProjectNode *node = exam->evidence.index->nodes.items[lineage->items[i]];
        Trouble trouble = trouble_of(exam, node);
        if (node->unknown_refs)
            find(exam, UNKNOWN, "%s may have more parents: %s", node->label, node->unknown_refs);
        if (trouble.verdict == FAILING &&
            (!cause.node || distance[node->position] > distance[cause.node->position]))
            cause = trouble;
        if (trouble.verdict >= WARNING && node != exam->node && count++ < MOST_LISTED)
            json_add(listed, trouble_json(doc, &trouble));
    }
    json_put_int(doc, exam->result, "upstream_problem_count", (int64_t)count);
    json_put(doc, exam->result, "likely_cause", cause.node ? trouble_json(doc, &cause) : NULL);
    bool held_up = build_state(&exam->evidence, exam->node).status == BUILD_SKIPPED;
    if (cause.node && cause.node != exam->node)
        find(exam, held_up ? FAILING : WARNING, "upstream, %s: %s", cause.node->label,
             cause.detail);
    else if (count)
        find(exam, WARNING, "problems upstream: %zu", count);
}

/* The node and its ancestors, parents first. */
static Vertices lineage_of(Arena *arena, const ProjectIndex *index, const ProjectNode *node)
{
    Vertices all = {0};
    PUSH(arena, &all, (Vertex)node->position);
    GraphWalk walk = graph_walk(arena, &index->graph, all.items, 1, GRAPH_UPSTREAM, 0);
    for (size_t i = 0; i < walk.count; i++)
        PUSH(arena, &all, walk.items[i].vertex);
    return graph_order(arena, &index->graph, &all);
}

static void put_verdict(Exam *exam)
{
    JsonDoc *doc = exam->call->doc;
    Verdict worst = HEALTHY;
    Json *reasons = json_array(doc);
    for (Verdict verdict = FAILING; verdict > HEALTHY; verdict--) {
        worst = !worst && exam->reasons[verdict].count ? verdict : worst;
        for (size_t i = 0; i < exam->reasons[verdict].count; i++)
            json_add(reasons, json_string(doc, exam->reasons[verdict].items[i]));
    }
    json_set(doc, exam->result, "verdict", json_string(doc, verdict_names[worst]));
    json_set(doc, exam->result, "reasons", reasons);
    json_put(doc, exam->result, "not_checked", json_string_array(doc, &exam->evidence.gaps));
}

static Error *prepare(Call *call, const ProjectIndex *index, Exam *out)
{
    *out = (Exam){call, .troubles = NEW_ARRAY(call->arena, Trouble, index->nodes.count)};
    TRY(evidence_gather(call, index, &out->evidence));
    TRY(history_catch_up(call));
    return resources_in_trouble(call, &out->check_statuses);
}

static Error *examine(Exam exam, const ProjectNode *node, Json **out)
{
    Call *call = exam.call;
    Json *standing;
    exam.node = node;
    *out = exam.result = json_object(call->doc);
    TRY(resource_standing(call, node->id, &standing));
    json_put_str(call->doc, exam.result, "model", node->label);
    json_put(call->doc, exam.result, "verdict", NULL); /* these two keep their place at the top */
    json_put(call->doc, exam.result, "reasons", NULL);
    Vertices lineage = lineage_of(call->arena, exam.evidence.index, node);
    examine_build(&exam);
    TRY(examine_tests(&exam, standing));
    examine_freshness(&exam, &lineage);
    examine_incidents(&exam, standing);
    examine_upstream(&exam, &lineage);
    put_verdict(&exam);
    return NULL;
}

Error *model_health(Call *call, const ProjectIndex *index, const ProjectNode *node, Json **out)
{
    Exam exam;
    TRY(prepare(call, index, &exam));
    return examine(exam, node, out);
}

Error *health_verdicts(Call *call, const ProjectIndex *index, const ProjectNodes *nodes,
                       Strings *out)
{
    Exam exam;
    TRY(prepare(call, index, &exam));
    for (size_t i = 0; i < nodes->count; i++) {
        Json *health;
        TRY(examine(exam, nodes->items[i], &health));
        PUSH(call->arena, out, json_str(health, "verdict"));
    }
    return NULL;
}
