/* Results that break their schema, which no tool gives on purpose. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#undef fail /* cmocka has a macro of that name */

#include "base/text.h"
#include "registry/schema.h"

static const char SCHEMA[] = "{'type': 'array', 'items': {'type': 'object', 'required': ['a', "
                             "'b'], 'additionalProperties': false,"
                             " 'properties': {'a': {'type': ['number', 'null']}, 'b': {'enum': "
                             "['x']}, 'c': {'type': 'integer'}}}}";

static Json *parsed(JsonDoc *doc, const char *text)
{
    Json *value = NULL;
    text = text_replace(json_arena(doc), text, "'", "\"");
    assert_null(json_parse(doc, text, strlen(text), &value));
    return value;
}

static void each_item_is_checked_whatever_came_before(void **state)
{
    static const char *const cases[][2] = {
        {"{'c': 1, 'b': 'x', 'a': null}", "fits"},
        {"{'a': 1, 'c': 1}", "the whole[1].b is required"},
        {"{'a': '1', 'b': 'x'}", "the whole[1].a must be a number or null, not a string"},
        {"{'a': 1, 'b': 'y'}", "the whole[1].b must be one of: x"},
        {"{'a': 1, 'b': 'x', 'c': 1.5}", "the whole[1].c must be an integer, not a number"},
        {"{'a': 1, 'b': 'x', 'd': 1}", "Unknown key: the whole[1].d"},
    };
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    JsonDoc *doc = json_doc(&arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Json *result = parsed(doc, arena_printf(&arena, "[{'a': 1, 'b': 'x'}, %s]", cases[i][0]));
        Error *error = schema_check_output(doc, parsed(doc, SCHEMA), result);
        assert_string_equal(error ? error->message : "fits", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_item_is_checked_whatever_came_before)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
