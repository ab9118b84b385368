#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "warehouse/turn.h"

#include <cmocka.h>

/* A thread that asks for a turn, and holds it until told to leave. */
typedef struct {
    const char *job; /* NULL for a query */
    bool reads_file;
    atomic_bool inside, refused, leave;
    Arena arena;
    Error *error;
    pthread_t thread;
} Visitor;

static void *visit(void *context)
{
    Visitor *visitor = context;
    Call call = call_new(&visitor->arena, DOOR_STDIO);
    call.cancelled = &visitor->leave;
    AUTO(turn_end) Turn turn = {0};
    visitor->error = visitor->job ? turn_for_dbt(&call, visitor->job, &turn)
                                  : turn_for_query(&call, visitor->reads_file, &turn);
    visitor->inside = !visitor->error;
    visitor->refused = visitor->error != NULL;
    while (!visitor->leave)
        clock_sleep(0.001);
    return NULL;
}

static void await(const atomic_bool *condition)
{
    double deadline = clock_steady() + 60;
    while (!*condition) {
        assert_true(clock_steady() < deadline);
        clock_sleep(0.001);
    }
}

static void enters(Visitor *visitor)
{
    visitor->thread = thread_start(visit, visitor);
    await(&visitor->inside);
}

static void waits(Visitor *visitor)
{
    visitor->thread = thread_start(visit, visitor);
    clock_sleep(0.5);
    assert_false(visitor->inside);
}

static void leaves(Visitor *visitor)
{
    visitor->leave = true;
    pthread_join(visitor->thread, NULL);
    arena_release(&visitor->arena);
}

static void the_fourth_waits(void **state)
{
    (void)state;
    Visitor build = {.job = "dbt build"}, first = {0}, second = {0}, fourth = {0};
    enters(&build);
    enters(&first);
    enters(&second);
    waits(&fourth);
    leaves(&first);
    await(&fourth.inside);
    leaves(&build);
    leaves(&second);
    leaves(&fourth);
}

static void dbt_goes_first_and_is_named(void **state)
{
    (void)state;
    Visitor early = {.reads_file = true}, late = {.reads_file = true};
    Visitor build = {.job = "dbt build (job 1)"}, next_build = {.job = "dbt run"};
    enters(&early);
    waits(&build);
    waits(&late);
    await(&late.refused);
    assert_non_null(strstr(late.error->message, "dbt build (job 1)"));
    leaves(&early);
    await(&build.inside);
    waits(&next_build);
    leaves(&next_build);
    assert_false(next_build.inside);
    leaves(&late);
    leaves(&build);
}

static void a_thread_never_waits_for_itself(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    Call call = call_new(&arena, DOOR_STDIO);
    Turn turns[5] = {0};
    assert_null(turn_for_dbt(&call, "dbt test", &turns[0]));
    for (size_t i = 1; i < COUNT_OF(turns); i++)
        assert_null(turn_for_query(&call, true, &turns[i]));
    for (size_t i = COUNT_OF(turns); i-- > 0;)
        turn_end(&turns[i]);
    Visitor build = {.job = "dbt build"};
    enters(&build);
    leaves(&build);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_fourth_waits),
                                       cmocka_unit_test(dbt_goes_first_and_is_named),
                                       cmocka_unit_test(a_thread_never_waits_for_itself)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
