/* Expressions. */

#include "base/text.h"
#include "project/jinja/jinja.h"

enum { LONGEST_RANGE = 100000 }; /* as in Jinja's sandbox */

static Error *call_range(Jinja *jinja, const void *data, const PyArgs *args, Py *out)
{
    (void)data;
    Py arg[3];
    TRY(py_bind(jinja, args, "start stop? step?", arg));
    for (size_t i = 0; i < COUNT_OF(arg); i++)
        TRY(arg[i].type ? py_need(jinja, arg[i], PY_INT) : NULL);
    int64_t at = arg[1].type ? arg[0].integer : 0, stop = arg[arg[1].type ? 1 : 0].integer;
    int64_t step = arg[2].type ? arg[2].integer : 1;
    PyValues values = {0};
    while (!step || (step > 0 ? at < stop : at > stop)) {
        PUSH(jinja->arena, &values, py_int(at));
        if (values.count > LONGEST_RANGE || __builtin_add_overflow(at, step, &at))
            return jinja_decline(jinja, "a range of more than %d numbers", LONGEST_RANGE);
    }
    *out = py_container(jinja->arena, PY_VIEW, values);
    return NULL;
}

/* dict() and namespace(); `data` is the name. */
static Error *call_dict(Jinja *jinja, const void *data, const PyArgs *args, Py *out)
{
    Py nothing;
    *out = py_container(jinja->arena, PY_DICT, (PyValues){0});
    TRY(py_method(jinja, *out, "update", args, &nothing));
    out->type = text_is(data, "dict") ? PY_DICT : PY_NAMESPACE;
    return NULL;
}

static Error *evaluate_name(Jinja *jinja, const char *name, Py *out)
{
    static const PyObject globals[] = {{"range", call_range},
                                       {"dict", call_dict, .data = "dict"},
                                       {"namespace", call_dict, .data = "namespace"}};
    const Py *variable = scope_variable(jinja->scope, name);
    *out = variable ? *variable : (Py){0};
    if (!variable)
        TRY(jinja->lookup(jinja, name, out));
    for (size_t i = 0; !out->type && i < COUNT_OF(globals); i++)
        if (text_is(name, globals[i].name))
            *out = (Py){PY_OBJECT, .object = &globals[i]};
    return out->type > PY_UNKNOWN ? NULL : jinja_decline(jinja, "%s is known only to dbt", name);
}

static Error *evaluate_all(Jinja *jinja, const Syntax *first, PyValues *out)
{
    for (const Syntax *item = first; item && item->kind != SYNTAX_KEYWORD; item = item->next) {
        Py value;
        TRY(jinja_evaluate(jinja, item, &value));
        PUSH(jinja->arena, out, value);
    }
    return NULL;
}

static Error *evaluate_collection(Jinja *jinja, const Syntax *node, Py *out)
{
    PyValues values = {0};
    TRY(evaluate_all(jinja, node->args, &values));
    if (node->kind != SYNTAX_DICT) {
        *out = py_container(jinja->arena, node->kind == SYNTAX_LIST ? PY_LIST : PY_TUPLE, values);
        return NULL;
    }
    *out = py_container(jinja->arena, PY_DICT, (PyValues){0});
    return py_dict_update(jinja, *out, py_container(jinja->arena, PY_DICT, values));
}

static Error *add_named_argument(Jinja *jinja, const char *name, Py value, PyArgs *args)
{
    PyValues spread;
    if (text_is(name, "*")) {
        TRY(py_iterate(jinja, value, &spread));
        for (size_t i = 0; i < spread.count; i++)
            PUSH(jinja->arena, &args->positional, spread.items[i]);
        return NULL;
    }
    if (!args->keywords.type)
        args->keywords = py_container(jinja->arena, PY_DICT, (PyValues){0});
    if (!text_is(name, "**"))
        return py_dict_set(jinja, args->keywords, py_string(name), value);
    TRY(py_iterate(jinja, value, &spread));
    for (size_t i = 0; i < spread.count; i++)
        TRY(py_need(jinja, spread.items[i], PY_STRING));
    return py_dict_update(jinja, args->keywords, value);
}

static Error *evaluate_arguments(Jinja *jinja, const Syntax *first, PyArgs *out)
{
    *out = (PyArgs){0};
    TRY(evaluate_all(jinja, first, &out->positional));
    for (const Syntax *arg = first; arg; arg = arg->next) {
        Py value;
        if (arg->kind != SYNTAX_KEYWORD)
            continue;
        TRY(jinja_evaluate(jinja, arg->subject, &value));
        TRY(add_named_argument(jinja, arg->text, value, out));
    }
    return NULL;
}

static Error *evaluate_call(Jinja *jinja, const Syntax *node, Py *out)
{
    const Syntax *callee = node->subject;
    bool dotted = callee->kind == SYNTAX_ATTRIBUTE;
    Py function;
    PyArgs args;
    TRY(jinja_evaluate(jinja, dotted ? callee->subject : callee, &function));
    bool is_method = dotted && function.type != PY_OBJECT;
    if (dotted && !is_method)
        TRY(py_attribute(jinja, function, callee->text, &function));
    TRY(evaluate_arguments(jinja, node->args, &args));
    if (!jinja->macro)
        jinja->line = node->line;
    if (is_method)
        return py_method(jinja, function, callee->text, &args, out);
    if (function.type != PY_OBJECT || !function.object->call)
        return jinja_decline(jinja, "cannot call %s", py_type_name(function));
    return function.object->call(jinja, function.object->data, &args, out);
}

static Error *evaluate_binary(Jinja *jinja, const Syntax *node, Py left, Py *out)
{
    bool is_and = text_is(node->text, "and");
    if (is_and || text_is(node->text, "or")) {
        *out = left;
        return py_truth(left) == is_and ? jinja_evaluate(jinja, node->args, out) : NULL;
    }
    Py right;
    TRY(jinja_evaluate(jinja, node->args, &right));
    return py_arithmetic(jinja, node->text, left, right, out);
}

static Error *evaluate_comparison(Jinja *jinja, const Syntax *node, Py left, Py *out)
{
    bool holds = true;
    for (const Syntax *link = node->args; holds && link; link = link->next) {
        Py right;
        TRY(jinja_evaluate(jinja, link->subject, &right));
        TRY(py_compare(jinja, link->text, left, right, &holds));
        left = right;
    }
    *out = py_bool(holds);
    return NULL;
}

/* The kinds that take arguments after their subject. */
static Error *evaluate_applied(Jinja *jinja, const Syntax *node, Py subject, Py *out)
{
    PyArgs args;
    TRY(evaluate_arguments(jinja, node->args, &args));
    if (node->kind == SYNTAX_FILTER)
        return py_filter(jinja, node->text, subject, &args, out);
    if (node->kind == SYNTAX_SLICE)
        return py_slice(jinja, subject, args.positional.items, out);
    if (node->kind == SYNTAX_ITEM && args.positional.count)
        return py_item(jinja, subject, *args.positional.items, out);
    bool passes;
    TRY(py_test(jinja, node->text, subject, &args, &passes));
    *out = py_bool(passes);
    return NULL;
}

static Error *evaluate_on_subject(Jinja *jinja, const Syntax *node, Py *out)
{
    Py subject;
    TRY(jinja_evaluate(jinja, node->subject, &subject));
    const Syntax *branch = py_truth(subject) ? node->body : node->otherwise;
    switch (node->kind) {
    case SYNTAX_ATTRIBUTE:
        return py_attribute(jinja, subject, node->text, out);
    case SYNTAX_NOT:
        *out = py_bool(!py_truth(subject));
        return NULL;
    case SYNTAX_SIGN:
        TRY(py_is_number(subject) ? NULL : py_need(jinja, subject, PY_INT));
        return py_arithmetic(jinja, "*", subject, py_int(*node->text == '-' ? -1 : 1), out);
    case SYNTAX_BINARY:
        return evaluate_binary(jinja, node, subject, out);
    case SYNTAX_COMPARE:
        return evaluate_comparison(jinja, node, subject, out);
    case SYNTAX_CHOICE:
        *out = PY_UNDEFINED_VALUE;
        return branch ? jinja_evaluate(jinja, branch, out) : NULL;
    default:
        return evaluate_applied(jinja, node, subject, out);
    }
}

Error *jinja_evaluate(Jinja *jinja, const Syntax *expression, Py *out)
{
    DESCEND(jinja);
    switch (expression->kind) {
    case SYNTAX_LITERAL:
        *out = expression->literal;
        return out->type == PY_UNKNOWN ? jinja_decline(jinja, "an unusual literal") : NULL;
    case SYNTAX_NAME:
        return evaluate_name(jinja, expression->text, out);
    case SYNTAX_LIST:
    case SYNTAX_TUPLE:
    case SYNTAX_DICT:
        return evaluate_collection(jinja, expression, out);
    case SYNTAX_CAPTURE:
        return jinja_capture(jinja, expression->body, out);
    case SYNTAX_CALL:
        return evaluate_call(jinja, expression, out);
    default:
        return evaluate_on_subject(jinja, expression, out);
    }
}
