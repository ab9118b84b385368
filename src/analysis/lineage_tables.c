/* Which node a table's name means, and the columns that no SQL shows. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/lineage_work.h"
#include "base/buf.h"
#include "base/file.h"
#include "base/text.h"
#include "sql/syntax.h"

enum { LONGEST_HEADER = 1 << 20 };

/* A name in place of one that only dbt knows, or that is a file. Its schema spells the node's id,
 * and its last part is the node's name, by which the query may qualify columns. */
static const char *stand_in_schema(Arena *arena, const ProjectNode *node)
{
    char *schema = arena_strdup(arena, node->id);
    for (char *at = schema; *at; at++)
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", *at))
            *at = '_';
    return schema;
}

static const char *identifier_of(const ProjectNode *node)
{
    const char *alias = node->kind == PROJECT_SOURCE ? json_str(node->properties, "identifier")
                                                     : json_str(node->config, "alias");
    return alias && !has_jinja(alias) ? alias : node->name;
}

const char *stand_in_relation(void *context, const ProjectNode *node)
{
    Lineage *lineage = context;
    const char *quote = syntax_of(lineage->adapter)->lexing & LEX_BACKTICKS ? "`" : "\"";
    return arena_printf(lineage->arena, "%s.%s%s%s", stand_in_schema(lineage->arena, node), quote,
                        text_replace(lineage->arena, identifier_of(node), quote, "_"), quote);
}

typedef enum { FIT_NONE, FIT_NAME, FIT_SCHEMA, FIT_DATABASE, FIT_EXACT } Fit;

static Fit relation_fit(const Strings *name, const char *database, const char *schema,
                        const char *identifier)
{
    const char *const *last = &name->items[name->count - 1];
    if (!text_is_nocase(*last, identifier))
        return FIT_NONE;
    if (name->count > 1 && !text_is_nocase(last[-1], schema))
        return FIT_NAME;
    return name->count > 2 && text_is_nocase(last[-2], database) ? FIT_DATABASE : FIT_SCHEMA;
}

static Fit fit_of(Lineage *lineage, const LineageNode *node, const Strings *name)
{
    const ProjectNode *project = node->project;
    const DbtNode *artifact = node->artifact;
    const char *first = name->items[0];
    if (project && name->count > 1 && text_starts(first, node->type) &&
        text_is(first, stand_in_schema(lineage->arena, project)))
        return FIT_EXACT;
    if (name->count == 1 && artifact && text_is(first, artifact->relation_name))
        return FIT_EXACT;
    Strings bare = {&first, 1, 1};
    if (name->count == 1 && text_starts(first, EPHEMERAL_PREFIX)) {
        first += strlen(EPHEMERAL_PREFIX);
        name = &bare;
    }
    Fit fit = FIT_NONE;
    if (artifact)
        fit = relation_fit(name, artifact->database, artifact->schema, artifact->alias);
    if (fit || !project)
        return fit ? fit : relation_fit(name, NULL, NULL, artifact->name);
    return relation_fit(name, NULL, json_str(project->config, "schema"), identifier_of(project));
}

LineageNode *table_named(Lineage *lineage, LineageNode *reader, const Strings *name)
{
    LineageNode *best = NULL;
    Fit best_fit = FIT_NONE;
    bool tied = false;
    for (size_t i = 0; i <= reader->parents.count && best_fit != FIT_EXACT; i++) {
        LineageNode *node = i < reader->parents.count ? reader->parents.items[i] : reader;
        Fit fit = fit_of(lineage, node, name);
        tied = fit == best_fit ? node != reader || tied : tied && fit < best_fit;
        if (fit > best_fit) {
            best = node;
            best_fit = fit;
        }
    }
    const char *dotted = text_join(lineage->arena, name, ".");
    if (best_fit == FIT_NAME) { /* another target's schema, unless the file itself says so */
        const char *source = node_source(lineage, reader);
        tied |= source && strstr(source, dotted);
    }
    return best && !tied ? best : lineage_outside_table(lineage, dotted);
}

static void add_column(Lineage *lineage, LineageNode *node, const char *name,
                       const char *unresolved)
{
    PUSH(lineage->arena, &node->columns, (LineageColumn){.name = name, .unresolved = unresolved});
}

static Strings header_fields(Arena *arena, const char *at, char separator)
{
    Strings fields = {0};
    at += text_starts(at, "\xEF\xBB\xBF") ? 3 : 0;
    for (bool more = *at && !strchr("\r\n", *at); more; more = *at++ == separator) {
        Buf field = {.arena = arena};
        bool quoted = *at == '"';
        for (at += quoted; *at && (quoted || (*at != separator && !strchr("\r\n", *at))); at++)
            if (*at == '"' && quoted && at[1] != '"')
                quoted = false;
            else
                buf_putc(&field, *at == '"' && quoted ? *at++ : *at);
        PUSH(arena, &fields, text_trim(arena, buf_text(&field)));
    }
    return fields;
}

/* As dbt reads it: the first row, with the configured delimiter. */
static Strings seed_header(Lineage *lineage, const ProjectNode *seed)
{
    AUTO(arena_release) Arena scratch = {0};
    const char *path = path_join(&scratch, lineage->sources.index->project->dir, seed->path);
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t most = seed->size < LONGEST_HEADER ? seed->size : LONGEST_HEADER;
    char *text = arena_alloc_raw(&scratch, most + 1);
    ssize_t length = fd < 0 ? 0 : read(fd, text, most);
    text[length < 0 ? 0 : length] = '\0';
    const char *delimiter = json_str(seed->config, "delimiter");
    return header_fields(lineage->arena, text, delimiter && *delimiter ? *delimiter : ',');
}

static DbtColumns catalog_columns(Lineage *lineage, const LineageNode *node)
{
    return node->artifact ? node_catalog_columns(lineage->arena, node->artifact) : (DbtColumns){0};
}

/* Where a dot cannot be part of a name, a catalog lists the fields of structs with it. */
static bool is_nested_field(const Lineage *lineage, const char *name)
{
    return strchr(name, '.') && syntax_of(lineage->adapter)->grammar & HAS_DASHED_NAMES;
}

void add_stored_columns(Lineage *lineage, LineageNode *node)
{
    if (node->project && node->project->kind == PROJECT_SEED) {
        Strings header = seed_header(lineage, node->project);
        for (size_t i = 0; i < header.count; i++)
            add_column(lineage, node, header.items[i], NULL);
        if (!header.count)
            node->open =
                arena_printf(lineage->arena, "%s does not begin with a header", node->file);
        return;
    }
    DbtColumns columns = catalog_columns(lineage, node);
    if (!columns.count)
        node->open =
            arena_printf(lineage->arena, "no catalog has the columns of %s (run dbt docs generate)",
                         node->label);
    if (!columns.count && !node->project)
        columns = node_declared_columns(lineage->arena, node->artifact);
    for (size_t i = 0; i < columns.count; i++)
        if (!is_nested_field(lineage, columns.items[i].name))
            add_column(lineage, node, columns.items[i].name, NULL);
    EACH_ITEM (column, node->open && node->project ? node->project->columns : NULL)
        if (json_str(column, "name") && !is_nested_field(lineage, json_str(column, "name")))
            add_column(lineage, node, json_str(column, "name"), NULL);
}

static void add_snapshot_columns(Lineage *lineage, LineageNode *node)
{
    const Json *config =
        node->project ? node->project->config
                      : json_get(span_json(lineage->call->doc, node->artifact->json), "config");
    static const char *const names[] = {"dbt_scd_id", "dbt_updated_at", "dbt_valid_from",
                                        "dbt_valid_to", "dbt_is_deleted"};
    size_t count = COUNT_OF(names) - !text_is(json_str(config, "hard_deletes"), "new_record");
    for (size_t i = 0; i < count; i++) {
        const char *chosen = json_str(json_get(config, "snapshot_meta_column_names"), names[i]);
        if (!lineage_column(node, chosen ? chosen : names[i]))
            add_column(lineage, node, chosen ? chosen : names[i],
                       "dbt computes it for the snapshot");
    }
}

void add_columns_beyond_sql(Lineage *lineage, LineageNode *node)
{
    if (text_is(node->type, "snapshot"))
        add_snapshot_columns(lineage, node);
    DbtColumns built = node->open ? catalog_columns(lineage, node) : (DbtColumns){0};
    if (!built.count || !manifest_has_file(lineage, node))
        return;
    for (size_t i = 0; i < built.count; i++) {
        LineageColumn column = {.name = built.items[i].name};
        if (lineage_column(node, column.name) || is_nested_field(lineage, column.name))
            continue;
        column.unresolved =
            lineage_unlisted_inputs(lineage->arena, node, column.name, &column.inputs);
        column.line = column.inputs.count ? column.inputs.items[0].line : 0;
        PUSH(lineage->arena, &node->columns, column);
    }
    if (!node->project) /* beside files, the catalog may be older than a parent */
        node->open = NULL;
}
