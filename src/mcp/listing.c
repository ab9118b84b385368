#include "base/text.h"
#include "mcp/methods.h"

/* More than there are tools, since some clients never ask for a second page of those. */
enum { PAGE_ENTRIES = 200 };

void put_cache_hints(Request *request, Json *result, int ttl_ms)
{
    if (!is_modern(request))
        return;
    json_put_int(request->call.doc, result, "ttlMs", ttl_ms);
    json_put_str(request->call.doc, result, "cacheScope", "private");
}

Error *listing(Request *request, const char *key, Json *list, int ttl_ms, Json **result)
{
    JsonDoc *doc = request->call.doc;
    Json *cursor = json_get(request->params, "cursor");
    int64_t first = 0, index = 0;
    if (cursor && (!yyjson_mut_is_str(cursor) || !text_to_int(yyjson_mut_get_str(cursor), &first) ||
                   first <= 0 || first % PAGE_ENTRIES))
        return rpc_fail(request, RPC_INVALID_PARAMS, "Unknown cursor");
    *result = json_object(doc);
    Json *page = json_put_array(doc, *result, key);
    EACH_ITEM (entry, list) {
        if (index >= first && index - first < PAGE_ENTRIES)
            json_add(page, entry);
        index++;
    }
    if (index - first > PAGE_ENTRIES)
        json_put_str(doc, *result, "nextCursor",
                     arena_printf(&request->arena, "%lld", (long long)first + PAGE_ENTRIES));
    put_cache_hints(request, *result, ttl_ms);
    return NULL;
}

Json *add_declared_entry(JsonDoc *doc, Json *list, const Tool *tool, const char *const *keys)
{
    Json *entry = json_add_object(doc, list);
    for (; *keys; keys++)
        if (json_get(tool->declaration, *keys))
            json_put(doc, entry, *keys, json_copy(doc, json_get(tool->declaration, *keys)));
    return entry;
}
