/* What follows `is`. */
#include "base/text.h"
#include "project/jinja/jinja.h"

#define OF(type) (1U << (type))

enum {
    SEQUENCES = OF(PY_UNDEFINED) | OF(PY_STRING) | OF(PY_LIST) | OF(PY_TUPLE) | OF(PY_DICT),
    OPAQUE = OF(PY_VIEW) | OF(PY_OBJECT),
};

static const struct {
    const char *name;
    unsigned passing, unsure;
} type_tests[] = {
    {"defined", ~OF(PY_UNDEFINED)},
    {"undefined", OF(PY_UNDEFINED)},
    {"none", OF(PY_NONE)},
    {"boolean", OF(PY_BOOL)},
    {"integer", OF(PY_INT)},
    {"float", OF(PY_FLOAT)},
    {"number", OF(PY_BOOL) | OF(PY_INT) | OF(PY_FLOAT)},
    {"string", OF(PY_STRING)},
    {"mapping", OF(PY_DICT), OF(PY_OBJECT)},
    {"sequence", SEQUENCES, OPAQUE},
    {"iterable", SEQUENCES | OF(PY_VIEW) | OF(PY_GENERATOR), OF(PY_OBJECT)},
};

static const char *const comparisons[][3] = {
    {"==", "eq", "equalto"},
    {"!=", "ne"},
    {"<", "lt", "lessthan"},
    {">", "gt", "greaterthan"},
    {"<=", "le"},
    {">=", "ge"},
    {"in"},
};

static Error *leaves_remainder(Jinja *jinja, Py value, Py divisor, int remainder, bool *out)
{
    TRY(py_need(jinja, value, PY_INT));
    TRY(py_arithmetic(jinja, "%", value, divisor, &value));
    *out = value.integer == remainder;
    return NULL;
}

static Error *test_against(Jinja *jinja, const char *name, Py value, Py other, bool *out)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        for (size_t spelling = 0; spelling < COUNT_OF(*comparisons); spelling++)
            if (text_is(comparisons[i][spelling], name))
                return py_compare(jinja, comparisons[i][0], value, other, out);
    if (text_is(name, "divisibleby"))
        return leaves_remainder(jinja, value, other, 0, out);
    if (!text_is(name, "sameas") || (other.type != PY_BOOL && other.type != PY_NONE))
        return jinja_decline(jinja, "the test %s with %s", name, py_type_name(other));
    *out = value.type == other.type && py_truth(value) == py_truth(other);
    return NULL;
}

Error *py_test(Jinja *jinja, const char *name, Py value, const PyArgs *args, bool *out)
{
    Py other;
    TRY(py_bind(jinja, args, "other?", &other));
    if (other.type)
        return test_against(jinja, name, value, other, out);
    if (text_is(name, "true") || text_is(name, "false"))
        return test_against(jinja, "sameas", value, py_bool(*name == 't'), out);
    if (text_is(name, "odd") || text_is(name, "even"))
        return leaves_remainder(jinja, value, py_int(2), *name == 'o', out);
    if (value.type == PY_OBJECT && value.object->is_record)
        value.type = PY_NAMESPACE;
    for (size_t i = 0; i < COUNT_OF(type_tests); i++) {
        if (text_is(type_tests[i].name, name) && !(type_tests[i].unsure & OF(value.type))) {
            *out = type_tests[i].passing & OF(value.type);
            return NULL;
        }
    }
    return jinja_decline(jinja, "the test %s of %s", name, py_type_name(value));
}
