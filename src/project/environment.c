#include "project/environment.h"

#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "project/dotenv.h"

bool has_jinja(const char *text)
{
    for (const char *at = text; (at = strchr(at, '{')); at++)
        if (at[1] == '{' || at[1] == '%' || at[1] == '#')
            return true;
    return false;
}

Error *jinja_env_var(Jinja *jinja, const PyArgs *args, bool secrets_allowed, Py *out)
{
    Py arg[2];
    TRY(py_bind(jinja, args, "var default?", arg));
    TRY(py_need(jinja, arg[0], PY_STRING));
    const char *name = arg[0].text, *value = dotenv_variable(jinja->arena, name);
    if (text_starts(name, "DBT_ENV_SECRET")) {
        secret_register(value);
        if (!secrets_allowed)
            return fail(jinja->arena, ERR_CONFIG, "%s may be used only in profiles.yml", name);
    }
    *out = value ? py_string(value) : arg[1];
    if (out->type > PY_NONE)
        return NULL;
    return hint(fail(jinja->arena, ERR_CONFIG, "the environment variable %s is not set", name),
                "Set it where plumbline starts, such as the env block of the MCP client's "
                "configuration, or give env_var() a default.");
}

static Error *rendered_text(Jinja jinja, JsonDoc *doc, const char *text, Json **out)
{
    Syntax *body;
    Py value;
    TRY(jinja_parse(jinja.arena, text, strlen(text), 0, &body));
    TRY(jinja_render_native(&jinja, body, &value));
    return py_to_json(&jinja, doc, value, out);
}

Error *yaml_rendered(const Jinja *jinja, JsonDoc *doc, const Json *value, Json **out)
{
    const char *text = yyjson_mut_get_str((Json *)value);
    if (text && has_jinja(text))
        return rendered_text(*jinja, doc, text, out);
    *out = yyjson_mut_is_obj((Json *)value)   ? json_object(doc)
           : yyjson_mut_is_arr((Json *)value) ? json_array(doc)
                                              : json_copy(doc, value);
    Json *part;
    EACH_ITEM (item, value) {
        TRY(yaml_rendered(jinja, doc, item, &part));
        json_add(*out, part);
    }
    EACH_MEMBER (key, member, value) {
        TRY(yaml_rendered(jinja, doc, member, &part));
        json_put(doc, *out, key, part);
    }
    return NULL;
}

static Error *early_env_var(Jinja *jinja, const void *data, const PyArgs *args, Py *out)
{
    (void)data;
    return jinja_env_var(jinja, args, true, out);
}

static Error *early_var(Jinja *jinja, const void *data, const PyArgs *args, Py *out)
{
    (void)data;
    Py arg[2];
    TRY(py_bind(jinja, args, "var_name default", arg));
    *out = arg[1];
    return NULL;
}

static Error *early_lookup(Jinja *jinja, const char *name, Py *out)
{
    if (text_is(name, "env_var") || text_is(name, "var"))
        *out = py_object(jinja->arena, (PyObject){name, *name == 'e' ? early_env_var : early_var});
    return NULL;
}

Error *yaml_rendered_early(JsonDoc *doc, const Json *value, Json **out)
{
    return yaml_rendered(&(Jinja){json_arena(doc), .lookup = early_lookup}, doc, value, out);
}
