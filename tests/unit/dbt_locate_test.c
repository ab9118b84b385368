#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/buf.h"
#include "base/text.h"
#include "dbt/locate.h"
#include "dbt/output.h"

static const char COMPILED[] = "select\n  o.id,\n  o.nope,\n  nope_too,\n  o.nope\nfrom orders o";
static const char EXECUTED[] = "create table t as (\n\nselect\n  o.id,\n  o.nope,\n  nope_too,\n"
                               "  o.nope\nfrom orders o\n);";

/* The messages are written after each engine's format; only DuckDB's are seen in other tests. */
static void each_engine_points_at_the_second_use(void **state)
{
    (void)state;
    const char *messages[] = {
        "column o.nope does not exist\n  LINE 8:   o.nope\n            ^",
        "000904 (42000): SQL compilation error: error line 7 at position 2\n"
        "  invalid identifier 'O.NOPE'",
        "Name nope not found inside o at [8:5]",
        "A column or function parameter with name `o`.`nope` cannot be resolved.; line 8 pos 2",
    };
    AUTO(arena_release) Arena arena = {0};
    ptrdiff_t line_start = strstr(COMPILED, "  o.nope\nfrom") - COMPILED;
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        assert_true(text_is_nocase(missing_column_in(&arena, messages[i]), "nope"));
        assert_in_range(locate_database_error(&arena, messages[i], COMPILED, EXECUTED), line_start,
                        line_start + 8);
    }
}

static void what_is_unsure_is_not_guessed(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    assert_int_equal(locate_database_error(&arena, "Unrecognized name: nope", COMPILED, NULL), -1);
    assert_int_equal(locate_database_error(&arena, "out of memory", COMPILED, EXECUTED), -1);
    assert_int_equal(locate_source_error(&arena, "bad\n  line 2\n> in macro m", "a\nb\nc"), 0);
}

static void any_log_is_cut_within_its_limit(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 100; round++) {
        AUTO(arena_release) Arena arena = {0};
        Call call = call_new(&arena, DOOR_CLI);
        DbtOutput output = dbt_output_new(call.doc);
        for (int lines = rand_r(&seed) % 600; lines--;) {
            Buf text = {.arena = &arena};
            buf_puts(&text, rand_r(&seed) % 3 ? "fine " : "error ");
            for (int letters = rand_r(&seed) % (1 << round % 12); letters--;)
                buf_puts(&text, "é");
            dbt_output_add(&call, &output, &(ProcessLine){text.data, text.length, !(lines % 7)});
        }
        dbt_output_add(&call, &output, &(ProcessLine){"the last error", 14});
        const char *out, *err;
        dbt_output_excerpt(&arena, &output, &out, &err);
        assert_in_range(strlen(out) + strlen(err), 1, 10000);
        assert_true(text_ends(out, "the last error\n"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_engine_points_at_the_second_use),
        cmocka_unit_test(what_is_unsure_is_not_guessed),
        cmocka_unit_test(any_log_is_cut_within_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
