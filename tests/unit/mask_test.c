/* Whatever the shape of a result, an address in a cell does not leave. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#undef fail /* cmocka has a macro of that name */

#include "quality/mask.h"

static const char *const COLUMNS[] = {"id", "status", "amount_src", "amount_tgt", "email", "", "x"};
static const char *const LISTS[] = {"partial_unexpected_list", "unexpected_index_list",
                                    "unexpected_rows",         "mismatched",
                                    "unexpected_count",        "invented"};
static const char *const CELLS[] = {"open", "7", "planted@example.com", "to planted@example.com."};

#define ANY_OF(seed, choices) (choices)[(size_t)rand_r(seed) % COUNT_OF(choices)]

static Json *any_value(JsonDoc *doc, unsigned *seed, int depth)
{
    int shape = depth ? rand_r(seed) % 4 : 0;
    if (shape == 0)
        return json_string(doc, ANY_OF(seed, CELLS));
    Json *value = shape == 1 ? json_object(doc) : json_array(doc);
    for (int left = rand_r(seed) % 5; left; left--) {
        Json *part = any_value(doc, seed, depth - 1);
        if (shape == 1)
            json_put(doc, value, ANY_OF(seed, COLUMNS), part);
        else
            json_add(value, part);
    }
    return value;
}

static void no_shape_of_result_lets_an_address_out(void **state)
{
    (void)state;
    unsigned seed = 5, planted = 0, shown = 0;
    for (int round = 0; round < 5000; round++) {
        AUTO(arena_release) Arena arena = {0};
        JsonDoc *doc = json_doc(&arena);
        Json *result = json_object(doc), *config = json_object(doc), *policy = json_object(doc);
        json_put_str_if(doc, config, "column", ANY_OF(&seed, COLUMNS));
        json_put_str(doc, policy, "identifier_column", ANY_OF(&seed, COLUMNS));
        json_put(doc, json_put_object(doc, result, "sample_failures"), ANY_OF(&seed, LISTS),
                 any_value(doc, &seed, 3));
        Json *observed = json_put_object(doc, result, "observed_value");
        json_put(doc, observed, "observed_value", any_value(doc, &seed, 2));
        json_put_str(doc, observed, "error", ANY_OF(&seed, CELLS));
        planted += strstr(json_text(&arena, result), "planted") != NULL;
        mask_result(doc, &(Masking){.policy = policy}, config, result);
        assert_null(strstr(json_text(&arena, result), "planted"));
        shown += strstr(json_text(&arena, json_get(result, "sample_failures")), "open") != NULL;
    }
    assert_true(planted > 1000 && shown > 50);
}

static void an_error_keeps_names_and_loses_cells(void **state)
{
    (void)state;
    AUTO(arena_release) Arena arena = {0};
    const char *missing = "Column \"forecast\" not found";
    assert_string_equal(mask_message(&arena, missing), missing);
    assert_string_equal(mask_message(&arena, "Could not convert string 'it's\nme' to INT32"),
                        "Could not convert string " REDACTED " to INT32");
    assert_string_equal(mask_message(&arena, "CSV Error on Line: 2\nOriginal Line: 1,cell"),
                        "CSV Error on Line: 2\n" REDACTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_shape_of_result_lets_an_address_out),
                                       cmocka_unit_test(an_error_keeps_names_and_loses_cells)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
