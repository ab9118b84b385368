/* Finds a node's config and refs as dbt does: by running its template with `execute` false. What
 * cannot be run is read, and what cannot be read is marked unknown. */
#include <string.h>

#include "base/text.h"
#include "project/inspection.h"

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
            config_from_call(&inspection->context, key, value);
    }
}

static void read_reference(Inspection *inspection, const Syntax *call)
{
    Py value;
    if (inspection->macro)
        refs_unknown(inspection, "the macro %s, which only dbt can run, may refer to more",
                     inspection->macro);
    else if (jinja_evaluate(&inspection->context.jinja, call, &value))
        refs_unknown(inspection, "line %d has a %s() whose name only dbt can work out", call->line,
                     call->subject->text);
}

static void read_statement(Inspection *inspection, const Syntax *statement);

/* A var's value is a template too. */
static void read_var_call(Inspection *inspection, const Syntax *call)
{
    DbtContext *context = &inspection->context;
    Py name = call->args->literal;
    if (name.type != PY_STRING) {
        if (inspection->build->tables->vars_hold_refs)
            read_reference(inspection, call);
        return;
    }
    const char *text =
        yyjson_mut_get_str((Json *)context_var(context->index, context->package, name.text));
    Syntax *body;
    if (!text || !has_jinja(text) || inspection->vars_read.count > NESTING_LIMIT ||
        !map_add(context->jinja.arena, &inspection->vars_read, name.text) ||
        jinja_parse(context->jinja.arena, text, strlen(text), call->line, &body))
        return;
    for (; body; body = body->next)
        read_statement(inspection, body);
}

static void read_package_call(Inspection *inspection, const Syntax *owner)
{
    Jinja *jinja = &inspection->context.jinja;
    Py value;
    if (inspection->build->tables->listing.packages_missing && !inspection->macro &&
        owner->kind == SYNTAX_NAME && !scope_variable(jinja->scope, owner->text) &&
        jinja_evaluate(jinja, owner, &value))
        refs_unknown(inspection, "line %d calls a macro of %s, which is not installed", owner->line,
                     owner->text);
}

static void read_call(void *inspection, const Syntax *node)
{
    if (calls(node, "config"))
        read_config_call(inspection, node);
    else if (calls(node, "ref") || calls(node, "source"))
        read_reference(inspection, node);
    else if (calls(node, "var") && node->args)
        read_var_call(inspection, node);
    else if (node->kind == SYNTAX_CALL && node->subject->kind == SYNTAX_ATTRIBUTE)
        read_package_call(inspection, node->subject->subject);
}

static void read_statement(Inspection *inspection, const Syntax *statement)
{
    syntax_walk(statement, read_call, inspection);
    Macros macros = {0};
    macros_reached(inspection->context.jinja.arena, inspection->build->index, statement,
                   &inspection->macros_read, &macros);
    const char *outer = inspection->macro;
    for (size_t i = 0; i < macros.count; i++) {
        const Macro *macro = macros.items[i];
        if (!macro->syntax) {
            refs_unknown(inspection, "it uses %s, which does not parse", macro->file->path);
            continue;
        }
        inspection->macro = macro->syntax->text;
        syntax_walk(macro->syntax, read_call, inspection);
    }
    inspection->macro = outer;
}

static void read_skipped(Jinja *jinja, const Syntax *statement)
{
    Inspection *inspection = jinja->host;
    inspection->certain = !statement->body;
    read_statement(inspection, statement);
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
                              .note_config = config_from_call},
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
    if (build->tables->broken_yaml && !node->properties)
        node->origin->unknown_name = arena_printf(
            build->arena, "its config may be in a broken file: %s", build->tables->broken_yaml);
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
