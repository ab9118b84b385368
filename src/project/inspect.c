/* Finds a node's config and refs as dbt does: by running its template with `execute` false. What
 * cannot be run is read, and what cannot be read is marked unknown. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "project/context.h"

typedef struct {
    DbtContext context;
    IndexBuild *build;
    ProjectNode *node;
    Json *config;
    bool certain;      /* that the statement being read runs at all */
    const char *macro; /* that is being read */
} Inspection;

static bool decides_name(const char *key)
{
    static const char *const keys[] = {"enabled",  "materialized",  "alias",          "schema",
                                       "database", "target_schema", "target_database"};
    for (size_t i = 0; key && i < COUNT_OF(keys); i++)
        if (text_is(key, keys[i]))
            return true;
    return !key;
}

/* A NULL key is any key. */
static void config_unknown(Inspection *inspection, const char *key, const char *why)
{
    ProjectNode *node = inspection->node;
    node->unknown_config = arena_printf(inspection->build->arena, "the config%s%s of %s %s",
                                        key ? " " : "", key ? key : "", node->name, why);
    if (decides_name(key))
        node->origin->unknown_name = node->unknown_config;
    if (!key || text_is(key, "materialized"))
        node->origin->materialization_unknown = true;
}

static void append_all(JsonDoc *doc, Json *list, Json *value)
{
    EACH_ITEM (item, value)
        json_add(list, json_copy(doc, item));
    if (value && !yyjson_mut_is_arr(value) && !yyjson_mut_is_null(value))
        json_add(list, json_copy(doc, value));
}

/* Tags and hooks add up, some mappings merge, and the rest replace. Takes the value. */
static void config_set(Inspection *inspection, const char *key, Json *value)
{
    JsonDoc *doc = inspection->build->doc;
    key = text_is(key, "pre_hook") ? "pre-hook" : text_is(key, "post_hook") ? "post-hook" : key;
    const ProjectTarget *target = inspection->build->index->target;
    if ((text_is(key, "project") || text_is(key, "dataset")) && target &&
        text_is(target->adapter, "bigquery"))
        key = *key == 'p' ? "database" : "schema";
    Json *old = json_get(inspection->config, key);
    if (text_is(key, "tags") || text_ends(key, "-hook")) {
        append_all(doc, old ? old : json_put_array(doc, inspection->config, key), value);
    } else if (yyjson_mut_is_obj(old) && yyjson_mut_is_obj(value) &&
               (text_is(key, "meta") || text_is(key, "column_types") || text_is(key, "quoting") ||
                text_is(key, "docs") || text_is(key, "contract") || text_is(key, "grants"))) {
        EACH_MEMBER (name, member, value)
            json_set(doc, old, name, json_copy(doc, member));
    } else {
        json_set(doc, inspection->config, key, value);
    }
}

static void config_from_yaml(Inspection *inspection, const Package *package, const char *key,
                             const Json *value)
{
    IndexBuild *build = inspection->build;
    Json *rendered;
    if (text_ends(key, "hook") || text_is(key, "loaded_at_query") || text_is(key, "sql_header"))
        config_set(inspection, key, json_copy(build->doc, value));
    else if (!value || !context_render_yaml(build->doc, build->index, package, value, &rendered))
        config_set(inspection, key, value ? rendered : NULL);
    else
        config_unknown(inspection, key, "has Jinja that only dbt can render");
}

static void config_from_project(Inspection *inspection, const Package *package)
{
    static const char *const sections[] = {"models",  "seeds",      "snapshots",
                                           "sources", "data_tests", "exposures"};
    const ProjectNode *node = inspection->node;
    const Json *level = json_get(package->config, sections[node->kind]);
    if (!level && node->kind == PROJECT_TEST)
        level = json_get(package->config, "tests");
    for (size_t depth = 0; level; depth++) {
        EACH_MEMBER (key, value, level)
            if (*key == '+' || !(yyjson_mut_is_obj(value) || yyjson_mut_is_null(value)))
                config_from_yaml(inspection, package, key + strspn(key, "+ "), value);
        const Strings *fqn = &node->origin->fqn;
        level = depth < fqn->count ? json_get(level, fqn->items[depth]) : NULL;
    }
}

static void config_from_properties(Inspection *inspection, const Json *entry)
{
    static const char *const outside[] = {"meta", "tags", "freshness", "loaded_at_field"};
    const Package *package = inspection->context.package;
    for (size_t i = 0; entry && i < (inspection->node->source ? COUNT_OF(outside) : 1); i++)
        if (yyjson_mut_obj_get((Json *)entry, outside[i]))
            config_from_yaml(inspection, package, outside[i], json_get(entry, outside[i]));
    EACH_MEMBER (key, value, json_get(entry, "config"))
        config_from_yaml(inspection, package, key, value);
}

static void note_config(DbtContext *context, const char *key, Py value)
{
    Inspection *inspection = (Inspection *)context;
    Json *json;
    if (py_to_json(&context->jinja, inspection->build->doc, value, &json))
        config_unknown(inspection, key, "is not a plain value");
    else
        config_set(inspection, key, json);
}

static bool same_or_absent(const char *left, const char *right)
{
    return left == right || text_is(left, right);
}

static void note_ref(DbtContext *context, ProjectRef ref)
{
    Inspection *inspection = (Inspection *)context;
    ProjectNode *node = inspection->node;
    Arena *arena = inspection->build->arena;
    for (size_t i = 0; i < node->refs.count; i++) {
        const ProjectRef *known = &node->refs.items[i];
        if (text_is(known->name, ref.name) && same_or_absent(known->source, ref.source) &&
            same_or_absent(known->package, ref.package) &&
            same_or_absent(known->version, ref.version))
            return;
    }
    PUSH(arena, &node->refs,
         (ProjectRef){arena_strdup(arena, ref.source), arena_strdup(arena, ref.name),
                      arena_strdup(arena, ref.package), arena_strdup(arena, ref.version),
                      node->kind == PROJECT_EXPOSURE ? 0 : ref.line,
                      .tentative = !inspection->certain});
}

static PRINTF(2, 3) void refs_unknown(Inspection *inspection, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (!inspection->node->unknown_refs)
        inspection->node->unknown_refs = arena_vprintf(inspection->build->arena, format, values);
    va_end(values);
}

static bool calls(const Syntax *node, const char *name)
{
    return node->kind == SYNTAX_CALL && node->subject->kind == SYNTAX_NAME &&
           text_is(node->subject->text, name);
}

static void read_config_call(Inspection *inspection, const Syntax *call)
{
    for (const Syntax *arg = call->args; arg; arg = arg->next) {
        const char *key = arg->kind == SYNTAX_KEYWORD && *arg->text != '*' ? arg->text : NULL;
        Py value;
        if (!key || inspection->macro || !inspection->certain ||
            jinja_evaluate(&inspection->context.jinja, arg->subject, &value))
            config_unknown(inspection, key, "is set by Jinja that only dbt can run");
        else if (!text_is(key, "tags") || !json_get(inspection->config, key))
            note_config(&inspection->context, key, value);
    }
}

static void read_call(void *context, const Syntax *node)
{
    Inspection *inspection = context;
    Jinja *jinja = &inspection->context.jinja;
    const IndexTables *tables = inspection->build->tables;
    bool refers = calls(node, "ref") || calls(node, "source");
    Py value;
    if (calls(node, "config")) {
        read_config_call(inspection, node);
    } else if (refers || (calls(node, "var") && tables->vars_hold_jinja)) {
        if (inspection->macro && refers)
            refs_unknown(inspection, "the macro %s, which only dbt can run, may call %s()",
                         inspection->macro, node->subject->text);
        else if (!inspection->macro && jinja_evaluate(jinja, node, &value))
            refs_unknown(inspection, "line %d has a %s() whose name only dbt can work out",
                         node->line, node->subject->text);
    } else if (node->kind == SYNTAX_CALL && node->subject->kind == SYNTAX_ATTRIBUTE &&
               node->subject->subject->kind == SYNTAX_NAME && tables->listing.packages_missing &&
               !inspection->macro && !scope_variable(jinja->scope, node->subject->subject->text) &&
               jinja_evaluate(jinja, node->subject->subject, &value)) {
        refs_unknown(inspection, "line %d calls a macro of %s, which is not installed", node->line,
                     node->subject->subject->text);
    }
}

static void read_skipped(Jinja *jinja, const Syntax *statement)
{
    Inspection *inspection = jinja->host;
    inspection->certain = !statement->body;
    syntax_walk(statement, read_call, inspection);
    Macros macros = {0};
    macros_reached(jinja->arena, inspection->build->index, statement, &(Map){0}, &macros);
    for (size_t i = 0; i < macros.count; i++) {
        const Macro *macro = macros.items[i];
        if (!macro->syntax) {
            refs_unknown(inspection, "it uses %s, which does not parse", macro->file->path);
            continue;
        }
        inspection->macro = macro->syntax->text;
        syntax_walk(macro->syntax, read_call, inspection);
    }
    inspection->macro = NULL;
    inspection->certain = true;
}

static void run_template(Inspection *inspection, const Syntax *body)
{
    const char *text;
    Error *error = jinja_render(&inspection->context.jinja, body, &text);
    if (error) {
        refs_unknown(inspection, "%s", error->message);
        config_unknown(inspection, NULL, "is set by Jinja that only dbt can run");
    }
}

static void run_text(Inspection *inspection, const char *text, int line)
{
    Syntax *body;
    Error *error = jinja_parse(inspection->context.jinja.arena, text, strlen(text), line, &body);
    if (error)
        refs_unknown(inspection, "%s", error->message);
    else
        run_template(inspection, body);
}

/* The end of the Python comment or string that starts at `at`; otherwise the next character. */
static const char *after_python_token(const char *at)
{
    if (*at == '#')
        return at + strcspn(at, "\n");
    if (*at != '"' && *at != '\'')
        return at + 1;
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *end = at + quotes;
    while (*end && strncmp(end, at, quotes) != 0)
        end += 1 + (*end == '\\' && end[1]);
    return *end ? end + quotes : end;
}

/* dbt.ref(), dbt.source() and dbt.config() take literals, which Jinja writes as Python does. */
static const char *python_calls_as_template(Arena *arena, const char *code)
{
    Buf text = {.arena = arena};
    int depth = 0;
    for (const char *at = code, *end; *at; at = end) {
        end = after_python_token(at);
        if (!depth && (at == code || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
            (text_starts(at, "dbt.ref(") || text_starts(at, "dbt.source(") ||
             text_starts(at, "dbt.config("))) {
            end = strchr(at, '(') + 1;
            buf_printf(&text, "{{ %.*s", (int)(end - at) - 4, at + 4);
            depth = 1;
        } else if (depth && *at != '#') {
            buf_add(&text, at, (size_t)(end - at));
            depth += (*at == '(') - (*at == ')');
            buf_puts(&text, depth ? "" : " }}");
        } else {
            for (const char *skipped = at; skipped < end; skipped++)
                buf_add(&text, "\n", *skipped == '\n');
        }
    }
    return buf_text(&text);
}

/* dbt counts what hooks refer to among the node's parents. */
static void run_hooks(Inspection *inspection, const char *key)
{
    size_t own = inspection->node->refs.count;
    Strings hooks = {0};
    EACH_ITEM (hook, json_get(inspection->config, key))
        PUSH(inspection->context.jinja.arena, &hooks,
             yyjson_mut_is_str(hook) ? yyjson_mut_get_str(hook) : json_str(hook, "sql"));
    for (size_t i = 0; i < hooks.count; i++)
        if (hooks.items[i] && has_jinja(hooks.items[i]))
            run_text(inspection, hooks.items[i], 1);
    for (; own < inspection->node->refs.count; own++)
        inspection->node->refs.items[own].line = 0;
}

static void settle(ProjectNode *node)
{
    static const char *const usual[] = {"view", "seed", "snapshot", NULL, NULL, NULL};
    const char *given = node->kind == PROJECT_MODEL ? json_str(node->config, "materialized") : NULL;
    node->enabled = !yyjson_mut_is_false(json_get(node->config, "enabled"));
    node->materialized = given ? given : usual[node->kind];
    if (node->kind == PROJECT_MODEL && node->origin->materialization_unknown)
        node->materialized = NULL;
}

void index_inspect(IndexBuild *build, ProjectNode *node)
{
    AUTO(arena_release) Arena scratch = {0};
    Inspection inspection = {{.mode = CONTEXT_PARSE,
                              .index = build->index,
                              .node = node,
                              .note_ref = note_ref,
                              .note_config = note_config},
                             build,
                             node,
                             json_object(build->doc),
                             true};
    context_start(&inspection.context, &scratch);
    inspection.context.jinja.skip = read_skipped;
    const Package *own = inspection.context.package,
                  *root = build->tables->listing.packages.items[0];
    const NodeOrigin *origin = node->origin;
    node->config = inspection.config;
    config_from_project(&inspection, own);
    if (node->python)
        config_set(&inspection, "materialized", json_string(build->doc, "table"));
    config_from_properties(&inspection, origin->source);
    config_from_properties(&inspection, node->properties);
    config_from_properties(&inspection, origin->version);
    if (origin->error) {
        refs_unknown(&inspection, "its file cannot be read: %s", origin->error->message);
        config_unknown(&inspection, NULL, "is in a file that cannot be read");
    } else if (node->python) {
        run_text(&inspection, python_calls_as_template(&scratch, node->text), 1);
    } else {
        run_template(&inspection, origin->body);
    }
    if (own != root)
        config_from_project(&inspection, root);
    run_hooks(&inspection, "pre-hook");
    run_hooks(&inspection, "post-hook");
    settle(node);
}
