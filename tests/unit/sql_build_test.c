#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "sql/build.h"
#include "warehouse/query.h"

#include <cmocka.h>

static const SqlStyle STANDARD = {.name_quote = '"', .binds = true};
static const SqlStyle BACKTICKS = {.name_quote = '`', .backslash_escapes = true};

static void one_sql_is_spelt_for_each_engine(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    const Sql *sql =
        SQL(&arena, "{0} {1} {2} {2} 1-{3} {'a': 1}",
            sql_relation(&arena, (Relation){NULL, "a`", "b\"{}"}), sql_string(&arena, "it's \\"),
            sql_bound(&arena, "x"), sql_int(&arena, -1));
    Strings bound = {0};
    assert_string_equal(sql_text(&arena, &STANDARD, sql, &bound),
                        "\"a`\".\"b\"\"{}\" 'it''s \\' $1 $2 1-(-1) {'a': 1}");
    assert_int_equal(bound.count, 2);
    assert_string_equal(sql_text(&arena, &BACKTICKS, sql, &bound),
                        "`a```.`b\"{}` 'it\\'s \\\\' 'x' 'x' 1-(-1) {'a': 1}");
    assert_int_equal(bound.count, 2);
}

static void any_text_comes_back_from_the_engine_unchanged(void **state)
{
    (void)state;
    static const char LETTERS[] = "'\"`\\;-/*${}1?\n a";
    AUTO(arena_release) Arena arena = {0};
    Call call = call_new(&arena, DOOR_CLI);
    AUTO(connection_close) Connection *connection = NULL;
    assert_null(connection_open_files(&call, &(Strings){0}, &connection));
    uint32_t seed = 1;
    for (int round = 0; round < 100; round++) {
        char text[9] = {0};
        for (size_t i = 0; i + 1 < sizeof text; i++) {
            seed = seed * 1664525 + 1013904223;
            text[i] = LETTERS[(seed >> 16) % strlen(LETTERS)];
        }
        QueryResult result;
        assert_null(query_rows(connection,
                               SQL(&arena, "SELECT {} AS {}, {}", sql_string(&arena, text),
                                   sql_ident(&arena, text), sql_bound(&arena, text)),
                               1, &result));
        assert_string_equal(result.columns.items[0].name, text);
        assert_int_equal(yyjson_mut_arr_size(result.rows), 1);
        EACH_ITEM (cell, yyjson_mut_arr_get_first(result.rows))
            assert_string_equal(yyjson_mut_get_str(cell), text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_sql_is_spelt_for_each_engine),
        cmocka_unit_test(any_text_comes_back_from_the_engine_unchanged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
