#include "artifacts/search.h"
#include "base/text.h"
#include "registry/handler.h"
#include "tools/artifacts/active.h"
#include "tools/artifacts/answers.h"
#include "tools/artifacts/display.h"

void put_node_identity(JsonDoc *doc, Json *item, const DbtNode *node)
{
    json_put_str(doc, item, "unique_id", node->id);
    json_put_str(doc, item, "resource_type", node->type);
    json_put_str(doc, item, "name", node->name);
    json_put_str(doc, item, "package_name", node->package ? node->package : "");
    json_put_str_if(doc, item, "path", node->path);
    if (node->tags.count)
        json_put(doc, item, "tags", json_string_array(doc, &node->tags));
    json_put_str_if(doc, item, "description", node->description);
}

static const char *filter_of(const Call *call, const char *name, const char *from_query)
{
    const char *given = arg_str(call, name);
    return given && *given ? given : from_query;
}

Error *tool_dbt_tools_search_resources(Call *call, Json **out)
{
    const Snapshot *snapshot;
    TRY(active_snapshot(call, &snapshot));
    SearchQuery query = search_parse(call->arena, arg_str(call, "query"));
    query.types = filter_of(call, "type", query.types);
    query.package = filter_of(call, "package", query.package);
    query.tags = filter_of(call, "tag", query.tags);
    query.path = filter_of(call, "path", query.path);
    SearchMatches matches = search_nodes(call->arena, snapshot, &query);
    Strings types = text_split(call->arena, query.types ? query.types : "", ",");
    note_unknown_types(call, snapshot, &types);
    if (matches.corrected.count)
        call_note(call, "Nothing matches as it was typed. These are the matches for: %s",
                  text_join(call->arena, &matches.corrected, " "));

    JsonDoc *doc = call->doc;
    *out = json_object(doc);
    put_notes(call, *out);
    json_put_str_if(doc, *out, "query", arg_str(call, "query"));
    json_put_int(doc, *out, "total", (int64_t)matches.found.count);
    Page page = page_open(call, matches.found.count);
    while (page_wants(&page)) {
        Json *item = json_object(doc);
        put_node_identity(doc, item, snapshot->nodes.items[matches.found.items[page.next]]);
        page_add(&page, item);
    }
    json_put(doc, *out, "results", page_items(&page));
    json_put_int(doc, *out, "offset", arg_int(call, "offset", 0));
    json_put_int(doc, *out, "limit", arg_int(call, "limit", 0));
    json_put_bool(doc, *out, "has_more", page.next < page.total);
    display_rows(call, page.items, "unique_id path tags", "Nothing matches.");
    return NULL;
}
