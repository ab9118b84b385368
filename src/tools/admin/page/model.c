/* One resource, from the project's files where there are any, and from its artifacts. */
#include "base/first.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active_lineage.h"
#include "tools/artifacts/answers.h"

static DbtColumns described_columns(Arena *arena, const ProjectIndex *index,
                                    const LineageNode *node)
{
    DbtColumns columns = {0};
    if (!node->project)
        return node->artifact ? node_declared_columns(arena, node->artifact) : columns;
    EACH_ITEM (column, node->project->columns)
        PUSH(arena, &columns,
             (DbtColumn){json_str(column, "name"), json_str(column, "data_type"),
                         project_description(arena, index, node->project,
                                             json_str(column, "description"))});
    return columns;
}

static DbtColumn column_named(const DbtColumns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (text_is_nocase(columns->items[i].name, name))
            return columns->items[i];
    return (DbtColumn){0};
}

static void put_columns(Call *call, const ProjectIndex *index, const LineageNode *node, Json *out)
{
    DbtColumns described = described_columns(call->arena, index, node),
               catalog = node->artifact ? node_catalog_columns(call->arena, node->artifact)
                                        : (DbtColumns){0};
    Strings names = {0};
    for (size_t i = 0; i < node->columns.count; i++)
        PUSH(call->arena, &names, node->columns.items[i].name);
    for (size_t i = 0; node->open && i < described.count; i++)
        if (described.items[i].name && !lineage_column(node, described.items[i].name))
            PUSH(call->arena, &names, described.items[i].name);
    Json *columns = json_put_array(call->doc, out, "columns");
    for (size_t i = 0; i < names.count; i++) {
        if (!names.items[i])
            continue;
        DbtColumn written = column_named(&described, names.items[i]);
        Json *column = json_add_object(call->doc, columns);
        json_put_str(call->doc, column, "name", names.items[i]);
        json_put_str(call->doc, column, "type",
                     FIRST_OF(column_named(&catalog, names.items[i]).type, written.type));
        json_put_str(call->doc, column, "description", written.description);
    }
    json_put_str(call->doc, out, "columns_unknown", node->open);
}

static void put_tests(JsonDoc *doc, const Snapshot *snapshot, const DbtNode *node, Json *out)
{
    Json *tests = json_put_array(doc, out, "tests");
    Vertices children =
        node ? graph_next(&snapshot->graph, node->vertex, GRAPH_DOWNSTREAM) : (Vertices){0};
    for (size_t i = 0; i < children.count; i++) {
        const DbtNode *test = snapshot->nodes.items[children.items[i]];
        if (!node_is_test(test) || (test->test_name && test->tested != node))
            continue;
        const NodeResult *result = snapshot->executed ? test->result : NULL;
        Json *item = json_add_object(doc, tests);
        json_put_str(doc, item, "name", FIRST_OF(test->test_name, test->name));
        json_put_str(doc, item, "column", test->column_name);
        json_put_str(doc, item, "status", result ? result->status : NULL);
        json_put_str(doc, item, "message", result ? result->message : NULL);
    }
}

Error *tool_get_model(Call *call, Json **out)
{
    static const DbtNode unparsed;
    Arena *arena = call->arena;
    JsonDoc *doc = call->doc;
    Lineage *lineage;
    LineageNode *node;
    TRY(active_lineage(call, &lineage));
    TRY(lineage_find(lineage, arg_str(call, "model"), &node));
    TRY(lineage_resolve(lineage, &(LineageNodes){.items = &node, .count = 1}));
    const LineageSources *sources = lineage_sources(lineage);
    const ProjectNode *file = node->project;
    const DbtNode *parsed = node->artifact ? node->artifact : &unparsed;
    *out = json_object(doc);
    json_put_str(doc, *out, "id", node->id);
    json_put_str(doc, *out, "label", node->label);
    json_put_str(doc, *out, "type", node->type);
    json_put_bool(doc, *out, "in_project", file);
    json_put_str(doc, *out, "file", node->file);
    json_put_str(doc, *out, "description",
                 file ? project_description(arena, sources->index, file,
                                            json_str(file->properties, "description"))
                      : parsed->description);
    json_put_str(doc, *out, "materialized", file ? file->materialized : parsed->materialized);
    json_put_str(doc, *out, "relation", parsed->relation_name);
    json_put_str(doc, *out, "sql",
                 file             ? file->text
                 : node->artifact ? node_raw_code(arena, parsed)
                                  : NULL);
    json_put_str(doc, *out, "compiled_sql",
                 node->artifact ? node_compiled_code(arena, parsed) : NULL);
    put_columns(call, sources->index, node, *out);
    put_tests(doc, sources->snapshot, node->artifact, *out);
    put_notes(call, *out);
    return NULL;
}
