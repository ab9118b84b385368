/* What only the HTTP door reaches: the operator's list of roots, and a root for each caller. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/caller.h"
#include "base/file.h"
#include "base/setting.h"
#include "tools/artifacts/answers.h"

static const char MANIFEST[] =
    "{\"metadata\": {\"dbt_schema_version\": \"dbt/manifest/v12.json\"}}";
static const char *const ROOTS[] = {"first", "open/night", "opener", "closed"};
static char folder[] = "/tmp/plumbline-roots-XXXXXX";

static int make_roots(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    assert_int_equal(chdir(mkdtemp(folder) ? folder : ""), 0);
    for (size_t i = 0; i < COUNT_OF(ROOTS); i++)
        assert_null(file_write(&arena, path_join(&arena, ROOTS[i], "manifest.json"), MANIFEST,
                               strlen(MANIFEST)));
    setting_give("artifact_root", "first");
    setting_give("allowed_roots", "open/,s3://bucket/prod");
    return symlink("../closed", "open/link");
}

static int remove_roots(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(ROOTS); i++) {
        unlink(path_join(&arena, ROOTS[i], "manifest.json"));
        rmdir(ROOTS[i]);
    }
    return unlink("open/link") || rmdir("open") || rmdir(folder);
}

static void http_reads_only_allowed_roots(void **state)
{
    (void)state;
    const char *allowed[] = {"first", "open", "./open/night", "open/later", "S3://bucket/prod/a/"};
    const char *refused[] = {".",
                             "closed",
                             "opener",
                             "open/link",
                             "open/link/absent",
                             "open/../closed",
                             "s3://bucket",
                             "gs://bucket/prod",
                             "s3://bucket/production",
                             "s3://bucket/prod/../dev"};
    AUTO(arena_release) Arena arena = {0};
    Call http = call_new(&arena, DOOR_HTTP), stdio = call_new(&arena, DOOR_STDIO);
    const char *root;
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        assert_null(permitted_root(&http, allowed[i], &root));
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        const Error *error = permitted_root(&http, refused[i], &root);
        assert_string_equal(error && error->code == ERR_FORBIDDEN ? "" : refused[i], "");
        assert_null(permitted_root(&stdio, refused[i], &root));
    }
}

static void each_caller_has_a_root_and_all_share_snapshots(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    Call one = call_new(&arena, DOOR_HTTP), other = call_new(&arena, DOOR_HTTP);
    one.caller = &(Caller){.user_id = "one"};
    other.caller = &(Caller){.user_id = "other"};
    RootView bound, seen;
    assert_null(workspace_bind(&one, caller_workspace(&one), "open/night", &bound));
    assert_null(active_root(&other, &seen));
    assert_string_equal(seen.target, "first");
    assert_null(json_get(status_json(&other, &seen), "cachedTargets"));
    assert_null(workspace_bind(&other, caller_workspace(&other), "./open/night", &seen));
    assert_ptr_equal(seen.snapshot, bound.snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(http_reads_only_allowed_roots),
        cmocka_unit_test(each_caller_has_a_root_and_all_share_snapshots),
    };
    return cmocka_run_group_tests(tests, make_roots, remove_roots);
}
