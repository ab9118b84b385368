#include "quality/dbt_history.h"

#include <sys/stat.h>

#include "base/buf.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "project/profile.h"
#include "quality/assets.h"
#include "quality/connections.h"
#include "quality/dbt_results.h"
#include "quality/lineage.h"
#include "quality/record.h"
#include "quality/retention.h"
#include "quality/runs.h"
#include "quality/suite_checks.h"
#include "store/store.h"

/* One invocation's results on one target. */
typedef struct {
    const char *target, *namespace;
    bool is_default;
    const char *marker, *at;
} Invocation;

static const ProjectTarget *target_called(Call *call, const char *name)
{
    const Project *project = NULL;
    const ProjectTarget *target = NULL;
    bool found = !project_open(call->arena, &project) &&
                 !project_target(call->arena, project, name, &target);
    return found ? target : NULL;
}

const char *history_default_target(Call *call)
{
    const ProjectTarget *target = target_called(call, NULL);
    return target ? target->name : "default";
}

static Invocation invocation_on(Call *call, const char *name)
{
    const char *usual = history_default_target(call);
    Invocation invocation = {.target = name ? name : usual};
    invocation.is_default = text_is(invocation.target, usual);
    const ProjectTarget *target = target_called(call, name);
    if (!target) {
        invocation.namespace = arena_printf(call->arena, DBT_NAMESPACE "%s", invocation.target);
        return invocation;
    }
    FoundPath folder = {0};
    Datasource database = {target->adapter, target->output,
                           project_locate(call->arena, &folder) ? "/" : folder.path};
    invocation.namespace =
        origin_namespace(call, &(Origin){.database = invocation.is_default ? NULL : &database});
    return invocation;
}

/* On the default target the suite can run checks of the user's own as well. */
static Error *upsert_suite(Call *call, const Invocation *invocation, const DbtNode *subject,
                           const char **suite_id)
{
    Arena *arena = call->arena;
    const char *asset_id = NULL;
    bool is_relation = node_is_relation(subject);
    if (is_relation)
        TRY(asset_of_node(call, LOCAL_CONNECTION_ID, invocation->namespace, subject, &asset_id));
    else /* an incident needs an asset */
        TRY(asset_upsert(call, LOCAL_CONNECTION_ID,
                         &(TargetInfo){invocation->namespace, subject->id, subject->id},
                         &asset_id));
    const char *name = subject->source_name
                           ? arena_printf(arena, "%s.%s", subject->source_name, subject->name)
                           : subject->name;
    Json *suite = NULL;
    TRY(store_row(
        call, &suite,
        "INSERT INTO suite (id, dbt_key, name, description, connection_id, target, asset_id,"
        "  created_by, created_at, updated_at)"
        " VALUES (uuid(), $1 || '/' || $2, 'dbt: ' || $3, 'What dbt found of ' || $2 || ' on ' || "
        "$1,"
        "  '" LOCAL_CONNECTION_ID "', iif($4 IS NULL, NULL, json_object('table', $4)), $5,"
        "  '" LOCAL_USER_ID "', @now, @now)"
        " ON CONFLICT (dbt_key) DO UPDATE SET asset_id = $5, target = excluded.target RETURNING id",
        invocation->target, subject->id,
        invocation->is_default ? name : arena_printf(arena, "%s (%s)", name, invocation->target),
        invocation->is_default && is_relation ? subject->id : NULL, asset_id));
    *suite_id = json_str(suite, "id");
    return NULL;
}

static Error *upsert_check(Call *call, const char *suite_id, Check *check)
{
    Json *stored = NULL;
    TRY(store_row_with(
        call, &stored, check->definition,
        "INSERT INTO dq_check (id, suite_id, dbt_id, name, kind, expectation_type, dimension,"
        "  config, created_at, updated_at)"
        " VALUES (uuid(), $1, $dbt_id, $name, $kind, $expectation_type, $dimension, $config, @now,"
        "  @now) ON CONFLICT (suite_id, dbt_id) WHERE dbt_id IS NOT NULL DO UPDATE SET"
        "  archived_at = NULL, version_no = version_no + (config <> $config), config = $config"
        " RETURNING id, name, kind, expectation_type, version_no",
        suite_id));
    check->definition = stored;
    return check_keep_version(call, json_str(stored, "id"));
}

static Error *record_subject(Call *call, const Invocation *invocation, DbtVerdicts *verdicts)
{
    const char *suite_id = NULL, *run_id = NULL;
    TRY(upsert_suite(call, invocation, verdicts->subject, &suite_id));
    TRY(run_open(call, suite_id, invocation->marker, invocation->marker, invocation->at, &run_id));
    for (size_t i = 0; run_id && i < verdicts->checks.count; i++)
        TRY(upsert_check(call, suite_id, &verdicts->checks.items[i]));
    return run_id ? run_record(call, run_id, verdicts->checks.items, verdicts->checks.count, NULL)
                  : NULL;
}

static Error *record_file(Call *call, Invocation invocation, const ArtifactInfo *file,
                          DbtVerdictList list)
{
    const char *id = file->invocation_id ? file->invocation_id : file->generated_at;
    double at = 0;
    int64_t known = 0;
    if (!list.count || !id)
        return NULL;
    invocation.marker = arena_printf(call->arena, "dbt_results:%s", id);
    if (file->generated_at && time_parse(file->generated_at, &at))
        invocation.at = time_iso(call->arena, at < clock_now() ? at : clock_now());
    TRY(store_int(call, &known, "SELECT 1 FROM run WHERE once_key = $1 LIMIT 1",
                  invocation.marker));
    for (size_t i = 0; !known && i < list.count; i++)
        TRY(record_subject(call, &invocation, list.items[i]));
    return NULL;
}

/* A test that has left the project can never pass again. */
static Error *retire_missing(Call *call, const Invocation *invocation, const Snapshot *snapshot)
{
    Json *checks = NULL;
    TRY(store_rows(call, &checks,
                   "SELECT c.id, suite_id, dbt_id FROM suite s JOIN dq_check c ON suite_id = s.id"
                   " WHERE dbt_key > $1 || '/' AND dbt_key < $1 || '0' AND dbt_id IS NOT NULL"
                   "  AND archived_at IS NULL",
                   invocation->target));
    EACH_ITEM (check, checks) {
        if (snapshot_node(snapshot, json_str(check, "dbt_id")))
            continue;
        TRY(check_archive(call, json_str(check, "suite_id"), json_str(check, "id")));
        TRY(store_exec_with(call, check, "UPDATE dq_check SET last_status = NULL WHERE id = $id"));
        TRY(suite_recount(call, json_str(check, "suite_id")));
    }
    return NULL;
}

/* False if `progress` holds that value already. */
static Error *advance(Call *call, const char *name, const char *value, bool *advanced)
{
    TRY(store_exec(call,
                   "INSERT INTO progress VALUES ($1, $2)"
                   " ON CONFLICT DO UPDATE SET value = $2 WHERE value <> $2",
                   name, value));
    if (advanced)
        *advanced = store_changes() > 0;
    return NULL;
}

/* Otherwise an earlier command left the file, perhaps on another target. */
static bool is_latest(const Snapshot *snapshot, const ArtifactInfo *file)
{
    return text_is(file->invocation_id, snapshot->files[ARTIFACT_MANIFEST].invocation_id);
}

Error *history_record_dbt(Call *call, const Snapshot *snapshot, const char *target)
{
    const ArtifactInfo *results = &snapshot->files[ARTIFACT_RUN_RESULTS];
    const ArtifactInfo *sources = &snapshot->files[ARTIFACT_SOURCES];
    if (!target && is_latest(snapshot, results))
        target = snapshot->target_name;
    Invocation invocation = invocation_on(call, target);
    DbtVerdictList tests = dbt_test_verdicts(call, snapshot);
    DbtVerdictList freshness = dbt_freshness_verdicts(call, snapshot);
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(local_connection_refresh(call));
    bool is_new = false;
    TRY(advance(call, "snapshot recorded", snapshot->version_token, &is_new));
    if (is_new) {
        TRY(asset_lineage_refresh_local(call, invocation.namespace, snapshot));
        TRY(retire_missing(call, &invocation, snapshot));
    }
    TRY(record_file(call,
                    is_latest(snapshot, results) ? invocation
                                                 : invocation_on(call, snapshot->target_name),
                    results, tests));
    TRY(record_file(call, is_latest(snapshot, sources) ? invocation : invocation_on(call, NULL),
                    sources, freshness));
    return txn_commit(&txn);
}

/* Changes with the files, and costs no reading of them. Empty if there are none. */
static const char *folder_stamp(Arena *arena, const char *folder)
{
    static const char *const names[] = {"manifest.json", "run_results.json", "sources.json"};
    Buf stamp = {.arena = arena};
    struct stat file;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (stat(path_join(arena, folder, names[i]), &file) == 0)
            buf_printf(&stamp, "%zu:%lld:%lld.%ld ", i, (long long)file.st_size,
                       (long long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return buf_text(&stamp);
}

static Error *take_in_artifacts(Call *call)
{
    const Project *project = NULL;
    const Snapshot *snapshot = NULL;
    int64_t seen = 0;
    if (project_open(call->arena, &project))
        return NULL;
    const char *stamp = folder_stamp(call->arena, project->target_dir.path);
    TRY(store_int(call, &seen, "SELECT value = $1 FROM progress WHERE name = 'artifacts seen'",
                  stamp));
    if (seen || !*stamp)
        return NULL;
    Error *unreadable = snapshot_current(call->arena, project->target_dir.path, &snapshot);
    TRY(advance(call, "artifacts unreadable", unreadable ? "yes" : "no", NULL));
    if (unreadable) { /* dbt may be writing them, so the next call looks again */
        call_note(call, "dbt's latest results may be missing here: %s", unreadable->message);
        return NULL;
    }
    TRY(history_record_dbt(call, snapshot, NULL));
    return advance(call, "artifacts seen", stamp, NULL);
}

Error *history_catch_up(Call *call)
{
    static _Atomic double
        next_look; /* a busy server looks a few times a second, not at each call */
    if (call->door == DOOR_HTTP && clock_steady() < next_look)
        return NULL;
    TRY(runs_fail_abandoned(call));
    TRY(retention_apply_daily(call));
    TRY(take_in_artifacts(call));
    next_look = clock_steady() + 0.1;
    return NULL;
}
