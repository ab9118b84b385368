#include "registry/page.h"

#include <string.h>

enum { PAGE_BYTES = 23000 }; /* leaves room under 25 KB for the rest of the result */

Page page_open(Call *call, size_t total)
{
    size_t offset = (size_t)json_int(call->args, "offset", 0);
    size_t limit = (size_t)json_int(call->args, "limit", 0);
    Page page = {.call = call, .items = json_array(call->doc), .total = total, .offset = offset};
    page.next = offset < total ? offset : total;
    page.end = limit && limit < total - page.next ? page.next + limit : total;
    page.bytes_left = limit || call->door == DOOR_CLI ? SIZE_MAX : PAGE_BYTES;
    return page;
}

bool page_wants(const Page *page)
{
    return page->next < page->end;
}

void page_add(Page *page, Json *item)
{
    if (page->bytes_left != SIZE_MAX) {
        size_t bytes = strlen(json_text(page->call->arena, item)) + 1;
        if (bytes > page->bytes_left && page->next > page->offset) {
            page->end = page->next;
            return;
        }
        page->bytes_left -= bytes < page->bytes_left ? bytes : page->bytes_left;
    }
    json_add(page->items, item);
    page->next++;
}

Page page_of(Call *call, Json *list)
{
    Page page = page_open(call, yyjson_mut_arr_size(list));
    size_t index = 0;
    EACH_ITEM (item, list)
        if (index++ == page.next && page_wants(&page))
            page_add(&page, item);
    return page;
}

void page_note(Call *call, size_t offset, size_t returned, size_t total)
{
    if (offset + returned < total)
        call_note(call, "Showing %zu to %zu of %zu. For more, call again with offset %zu.",
                  offset + 1, offset + returned, total, offset + returned);
    else if (offset && !returned)
        call_note(call, "Offset %zu is past the end: there are %zu in all.", offset, total);
}

Json *page_items(Page *page)
{
    page_note(page->call, page->offset, yyjson_mut_arr_size(page->items), page->total);
    return page->items;
}

void page_put(Page *page, Json *result, const char *key)
{
    JsonDoc *doc = page->call->doc;
    json_put(doc, result, key, page_items(page));
    json_put_int(doc, result, "total", (int64_t)page->total);
    json_put_bool(doc, result, "truncated", page->next < page->total);
}

Json *page_bare(Page *page)
{
    Json *result = json_object(page->call->doc);
    page->call->text = json_text(page->call->arena, page->items);
    page_put(page, result, "result");
    return result;
}
