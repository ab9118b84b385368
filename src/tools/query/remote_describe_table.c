#include "base/text.h"
#include "project/warehouse.h"
#include "registry/handler.h"
#include "tools/query/piped.h"

static Json *column_json(JsonDoc *doc, const TableColumn *column)
{
    Json *out = json_object(doc);
    json_put_str(doc, out, "name", column->name);
    json_put_str(doc, out, "type", column->type);
    json_put_bool(doc, out, "nullable", column->nullable);
    return out;
}

Error *tool_remote_describe_table(Call *call, Json **out)
{
    Relation wanted;
    TRY(relation_parse(call->arena, arg_str(call, "table_name"), &wanted));
    const char *schema = arg_str(call, "schema");
    if (!wanted.schema && schema && schema[0])
        wanted.schema = schema;
    AUTO(connection_close) Connection *connection = NULL;
    TRY(project_connect(call, NULL, &connection));
    Table table;
    TRY(catalog_table(connection, wanted, &table));

    *out = json_object(call->doc);
    json_put_str(call->doc, *out, "database", table.relation.database);
    json_put_str(call->doc, *out, "schema", table.relation.schema);
    json_put_str(call->doc, *out, "table", table.relation.name);
    json_put_str(call->doc, *out, "kind", table.is_view ? "view" : "table");
    Page page = page_open(call, table.columns.count);
    while (page_wants(&page))
        page_add(&page, column_json(call->doc, &table.columns.items[page.next]));
    page_put(&page, *out, "columns");

    Strings headers = text_split(call->arena, "name type nullable", " ");
    call->text = arena_printf(
        call->arena, "%s: %s.%s\n\n%s\n\nColumns: %zu", table.is_view ? "View" : "Table",
        table.relation.schema, table.relation.name,
        piped_table(call->arena, &headers, json_get(*out, "columns")), table.columns.count);
    return NULL;
}
