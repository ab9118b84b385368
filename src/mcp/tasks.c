/* The tasks extension. A task is a running job that a tool's result names in `job_id`. Its result
 * is that of the tool, in the same toolset, which takes a `job_id`. */
#include "base/clock.h"
#include "base/job.h"
#include "mcp/methods.h"

enum { POLL_INTERVAL_MS = 2000 };

static bool takes_tasks(const Request *request)
{
    return is_modern(request) &&
           json_get(json_get(client_capabilities(request), "extensions"), META_KEY("tasks"));
}

static Json *task_json(Request *request, Job *job, JobStatus status)
{
    JsonDoc *doc = request->call.doc;
    Json *task = json_object(doc);
    json_put_str(doc, task, "taskId", job_id(job));
    /* A tool that failed still has a result, so its task is complete. */
    json_put_str(doc, task, "status",
                 status.state == JOB_WORKING     ? "working"
                 : status.state == JOB_CANCELLED ? "cancelled"
                                                 : "completed");
    json_put_str_if(doc, task, "statusMessage", status.message);
    json_put_str(doc, task, "createdAt", time_iso(&request->arena, status.created));
    json_put_str(doc, task, "lastUpdatedAt", time_iso(&request->arena, status.updated));
    json_put(doc, task, "ttlMs", NULL);
    json_put_int(doc, task, "pollIntervalMs", POLL_INTERVAL_MS);
    return task;
}

Json *task_for(Request *request, const Json *answer)
{
    const char *id = json_str(answer, "job_id");
    Job *job;
    if (!id || json_get(request->call.args, "job_id") || !takes_tasks(request) ||
        job_find(&request->call, id, &job))
        return NULL;
    JobStatus status = job_status(job, &request->arena);
    if (status.state != JOB_WORKING)
        return NULL;
    Json *task = task_json(request, job, status);
    json_put_str(request->call.doc, task, "resultType", "task");
    return task;
}

static Error *find_task(Request *request, Job **job)
{
    if (!takes_tasks(request)) {
        JsonDoc *doc = request->call.doc;
        Json *required = json_object(doc);
        json_put_object(doc, json_put_object(doc, required, "extensions"), META_KEY("tasks"));
        return missing_capability(request, required);
    }
    const char *id;
    TRY(required_string(request, request->params, "taskId", &id));
    return job_find(&request->call, id, job);
}

static Error *follow_job(Request *request, Job *job, const char *operation, Json **answer)
{
    const Tools *tools = &request_catalog(request)->tools;
    const Tool *starter = tools_find(tools, operation);
    for (size_t i = 0; starter && i < tools->count; i++) {
        const Tool *tool = &tools->items[i];
        if (tool->toolset != starter->toolset ||
            !json_get(json_get(tool->input, "properties"), "job_id"))
            continue;
        Json *arguments = json_object(request->call.doc);
        json_put_str(request->call.doc, arguments, "job_id", job_id(job));
        TRY(tool_bind(&request->call, tool, arguments));
        return tool_call(&request->call, answer);
    }
    return fail(&request->arena, ERR_NOT_FOUND, "job %s is no task", job_id(job));
}

Error *get_task(Request *request, Json **result)
{
    Job *job;
    TRY(find_task(request, &job));
    JobStatus status = job_status(job, &request->arena);
    *result = task_json(request, job, status);
    if (status.state == JOB_WORKING || status.state == JOB_CANCELLED)
        return NULL;
    Json *answer = NULL;
    Error *error = follow_job(request, job, status.operation, &answer);
    json_put(request->call.doc, *result, "result", tool_reply(request, answer, error));
    return NULL;
}

/* No job asks for input, so there is nothing to update. */
Error *update_task(Request *request, Json **result)
{
    Job *job;
    TRY(find_task(request, &job));
    *result = json_object(request->call.doc);
    return NULL;
}

Error *cancel_task(Request *request, Json **result)
{
    Job *job;
    TRY(find_task(request, &job));
    job_cancel(job);
    *result = json_object(request->call.doc);
    return NULL;
}
