/* Python's values, as far as templates use them. */
#pragma once

#include "base/buf.h"
#include "base/json.h"

typedef struct Jinja Jinja;

typedef enum {
    PY_ABSENT,  /* an argument that was not given, or a name that was not found */
    PY_UNKNOWN, /* a variable that a skipped statement may have changed */
    PY_UNDEFINED,
    PY_NONE,
    PY_BOOL,
    PY_INT,
    PY_FLOAT,
    PY_STRING,
    PY_LIST,
    PY_TUPLE,
    PY_VIEW,      /* range(), dict.keys(): has a length, but is not printed or compared */
    PY_GENERATOR, /* may only be iterated, once */
    PY_DICT,
    PY_NAMESPACE,
    PY_OBJECT,
} PyType;

typedef struct {
    PyType type;
    union {
        int64_t integer; /* of a bool too */
        double real;
        const char *text;
        struct PyList *list; /* of a dict or namespace too: keys and values in turn */
        const struct PyObject *object;
    };
} Py;

typedef VEC(Py) PyValues;
typedef struct PyList {
    PyValues values;
    bool consumed;
    size_t changes;
    /* Python reads a view or a generator from its source late; here they are made at once. */
    const struct PyList *source;
    size_t source_changes;
} PyList;

typedef struct {
    PyValues positional;
    Py keywords; /* a dict, or absent */
} PyArgs;

/* What the host adds. An operation whose member is NULL is declined. */
typedef struct PyObject {
    const char *name;
    Error *(*call)(Jinja *jinja, const void *data, const PyArgs *args, Py *out);
    Error *(*attribute)(Jinja *jinja, const void *data, const char *name, Py *out);
    Error *(*text)(Jinja *jinja, const void *data, const char **out);
    const void *data;
    bool is_record; /* known to be no mapping or sequence */
} PyObject;

#define PY_NONE_VALUE ((Py){.type = PY_NONE})
#define PY_UNDEFINED_VALUE ((Py){.type = PY_UNDEFINED})

Py py_bool(bool truth);
Py py_int(int64_t integer);
Py py_float(double real);
Py py_string(const char *text); /* NULL gives None */
Py py_container(Arena *arena, PyType type, PyValues values);
Py py_object(Arena *arena, PyObject object);
Py py_from_json(Arena *arena, const Json *json);
MUST_USE Error *py_to_json(Jinja *jinja, JsonDoc *doc, Py value, Json **out);

bool py_is_number(Py value);
bool py_is_sequence(Py value); /* a list or a tuple */
double py_real(Py number);
const char *py_type_name(Py value);
bool py_truth(Py value);
MUST_USE Error *py_equal(Jinja *jinja, Py left, Py right, bool *out);
MUST_USE Error *py_order(Jinja *jinja, Py left, Py right, int *out);
MUST_USE Error *py_contains(Jinja *jinja, Py container, Py item, bool *out);
MUST_USE Error *py_str(Jinja *jinja, Py value, const char **out);
MUST_USE Error *py_iterate(Jinja *jinja, Py value, PyValues *out); /* a copy */
void py_derive(Py derived, Py source); /* does nothing unless the first is a view or a generator */
MUST_USE Error *py_need_current(Jinja *jinja, Py value); /* that no source of it has changed */
MUST_USE Error *py_length(Jinja *jinja, Py value, int64_t *out);

/* `*out` is NULL if the key is not there. */
MUST_USE Error *py_dict_find(Jinja *jinja, Py dict, Py key, Py **out);
MUST_USE Error *py_dict_set(Jinja *jinja, Py dict, Py key, Py value);
MUST_USE Error *py_dict_update(Jinja *jinja, Py dict, Py other);
Py py_dict_items(Arena *arena, Py dict);

/* Spreads the arguments over `names`, such as "old new count?", where ? marks an optional one. */
MUST_USE Error *py_bind(Jinja *jinja, const PyArgs *args, const char *names, Py *out);
MUST_USE Error *py_need(Jinja *jinja, Py value, PyType type);
/* Case and position in other text would need Unicode's tables. */
MUST_USE Error *py_need_ascii(Jinja *jinja, const char *text);

/* The bytes of white space, as Python knows it, at the start and at the end of the text. */
size_t py_space_before(const char *text, size_t length);
size_t py_space_after(const char *text, size_t length);

/* operators.c */
MUST_USE Error *py_arithmetic(Jinja *jinja, const char *symbol, Py left, Py right, Py *out);
MUST_USE Error *py_compare(Jinja *jinja, const char *symbol, Py left, Py right, bool *out);
MUST_USE Error *py_attribute(Jinja *jinja, Py value, const char *name, Py *out);
MUST_USE Error *py_item(Jinja *jinja, Py value, Py key, Py *out);
MUST_USE Error *py_slice(Jinja *jinja, Py value, const Py bounds[3], Py *out);
/* methods.c */
MUST_USE Error *py_method(Jinja *jinja, Py value, const char *name, const PyArgs *args, Py *out);
/* filters.c */
MUST_USE Error *py_filter(Jinja *jinja, const char *name, Py value, const PyArgs *args, Py *out);
/* tests.c */
MUST_USE Error *py_test(Jinja *jinja, const char *name, Py value, const PyArgs *args, bool *out);
