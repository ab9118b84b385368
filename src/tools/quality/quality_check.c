#include <string.h>

#include "automation/schedule.h"
#include "base/file.h"
#include "base/first.h"
#include "base/text.h"
#include "quality/check_report.h"
#include "quality/classify.h"
#include "quality/connections.h"
#include "quality/evaluate.h"
#include "quality/mask.h"
#include "quality/save.h"
#include "registry/handler.h"
#include "store/store.h"

enum { TOP_VALUES = 10, PROFILED_COLUMNS_SHOWN = 50 };

typedef struct {
    Call *call;
    Origin origin;
    Json *spec, *result;
    const TargetInfo *info;
    Masking masking;
    VEC(Check) checks;
} Request;

static Error *choose_target(Request *request)
{
    Call *call = request->call;
    TRY(origin_of(call, arg_str(call, "connection_id"), &request->origin));
    request->spec = target_named(call, &request->origin, arg_str(call, "table"));
    EACH_MEMBER (name, value, arg(call, "file_options")) {
        if (json_get(request->spec, name))
            return fail(call->arena, ERR_INVALID, "file_options does not take %s", name);
        json_put(call->doc, request->spec, name, json_copy(call->doc, value));
    }
    return admit_target(call, &request->origin, request->spec);
}

static Error *add_checks(Request *request, const Json *definitions)
{
    Call *call = request->call;
    EACH_ITEM (definition, definitions) {
        Check check = {definition};
        TRY(admit_definition(call, &request->origin, definition));
        TRY(check_find_source(call, &check));
        if (arg_bool(call, "save"))
            TRY(check_validate(call, definition, &request->origin, request->spec,
                               &request->info->columns, &(CheckTraits){0}));
        PUSH(call->arena, &request->checks, check);
    }
    return NULL;
}

static bool may_show(void *context, const Json *column)
{
    const Request *request = context;
    Masking masking = request->masking;
    masking.tested = json_str(column, "column");
    return mask_shows(request->call->arena, &masking, masking.tested,
                      profiled_values(request->call->doc, column));
}

static Error *suggest(Request *request, Target *target, Json **out)
{
    Call *call = request->call;
    Json *profile = NULL;
    TRY(target_profile(target, NULL, TOP_VALUES, &profile));
    *out = checks_suggest(target, profile, may_show, request);
    Page page = page_of(call, json_copy(call->doc, *out));
    page_put(&page, request->result, "suggested");

    Json *columns = json_get(profile, "columns");
    mask_profile(call->doc, &request->masking, columns);
    Json *shown = json_put_array(call->doc, request->result, "profile");
    EACH_ITEM (column, columns) {
        if (yyjson_mut_arr_size(shown) == PROFILED_COLUMNS_SHOWN) {
            call_note(call, "The profile shows the first %d of %zu columns.",
                      PROFILED_COLUMNS_SHOWN, yyjson_mut_arr_size(columns));
            break;
        }
        yyjson_mut_obj_remove_key(column, "top_values");
        json_add(shown, json_copy(call->doc, column));
    }
    return NULL;
}

static Error *read_data(Request *request)
{
    Call *call = request->call;
    AUTO(target_close) Target *target = NULL;
    TRY(target_open(call, &request->origin, request->spec, &target));
    request->info = target_info(target);
    TRY(masking_of_table(call, FIRST_OF(request->info->unique_id, request->info->name),
                         &request->masking));
    masking_add_tags(call->doc, &request->masking, request->info->tags);
    Json *definitions = arg(call, "checks"), *suggested = NULL;
    if (!yyjson_mut_arr_size(definitions)) {
        TRY(suggest(request, target, &suggested));
        definitions = arg_bool(call, "save") ? suggested : NULL;
    }
    TRY(add_checks(request, definitions));
    EvaluateOptions options = {.failing_rows_path = arg_str(call, "failing_rows"),
                               .strict = arg_bool(call, "strict"),
                               .keeps_no_baselines = !arg_bool(call, "save")};
    if (options.failing_rows_path)
        options.failing_rows_path = path_absolute(call->arena, NULL, options.failing_rows_path);
    if (request->checks.count)
        TRY(checks_evaluate(target, request->checks.items, request->checks.count, &options));
    json_put(call->doc, request->result, "read", target_reading(target));
    return NULL;
}

static Error *save(Request *request)
{
    Call *call = request->call;
    const char *name = path_name(arg_str(call, "table"));
    SuiteToSave suite = {arg_str(call, "connection_id"),
                         arena_strndup(call->arena, name, utf8_fit(name, strlen(name), 128)),
                         request->spec,
                         request->info,
                         json_get(request->result, "read"),
                         request->checks.items,
                         request->checks.count};
    Json *saved = NULL, *schedule = NULL;
    TRY(suite_save(call, &suite, &saved));
    EACH_MEMBER (key, value, saved)
        json_put(call->doc, request->result, key, json_copy(call->doc, value));
    if (!arg_str(call, "schedule"))
        return NULL;
    TRY(store_row(call, &schedule,
                  "SELECT" SCHEDULE_COLUMNS "FROM schedule"
                  " WHERE suite_id = $1 AND cron = :schedule AND timezone = 'UTC' AND enabled",
                  json_str(saved, "suite_id")));
    if (!schedule)
        TRY(schedule_create(call, json_str(saved, "suite_id"), arg_str(call, "schedule"), NULL,
                            true, &schedule));
    json_put(call->doc, request->result, "schedule", schedule);
    return NULL;
}

static void report(Request *request)
{
    Call *call = request->call;
    json_set(call->doc, request->result, "status",
             json_string(call->doc, checks_status(request->checks.items, request->checks.count)));
    json_put(call->doc, request->result, "counts",
             report_counts(call->doc, request->checks.items, request->checks.count));
    Json *entries =
        report_entries(call, &request->masking, request->checks.items, request->checks.count);
    if (json_get(request->result, "suggested")) {
        json_put_array(call->doc, request->result, "checks");
    } else {
        Page page = page_of(call, entries);
        page_put(&page, request->result, "checks");
    }
    if (!request->checks.count)
        call_note(call,
                  "Nothing was checked yet. Pass the suggestions that should hold as `checks`.");
    call->display = report_text(call->arena, request->result);
}

Error *tool_quality_check(Call *call, Json **out)
{
    Request request = {.call = call, .result = json_object(call->doc)};
    if (arg_str(call, "schedule") && !arg_bool(call, "save"))
        return fail(call->arena, ERR_INVALID,
                    "schedule needs save=true: only a suite can be scheduled");
    if (arg_str(call, "schedule"))
        TRY(schedule_validate(call, arg_str(call, "schedule"), NULL));
    TRY(choose_target(&request));
    json_put(call->doc, request.result, "status", NULL);
    Error *error = read_data(&request);
    if (error)
        return source_error(call, &request.origin, error);
    if (arg_bool(call, "save"))
        TRY(save(&request));
    report(&request);
    *out = request.result;
    return NULL;
}
