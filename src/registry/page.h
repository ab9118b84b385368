/* One page of a list, by the call's `limit` and `offset`. Without a limit, a page ends before it
 * outgrows 25 KB.
 *
 *     Page page = page_open(call, total);
 *     while (page_wants(&page))
 *         page_add(&page, item_json(call, page.next));
 *     page_put(&page, result, "items");
 */
#pragma once

#include "base/call.h"

typedef struct {
    Call *call;
    Json *items;
    size_t total, offset, next; /* `next` is the index of the item that is wanted */
    size_t end, bytes_left;
} Page;

Page page_open(Call *call, size_t total);
bool page_wants(const Page *page);
void page_add(Page *page, Json *item);
/* The page of a list that is already built. Its items move to the page. */
Page page_of(Call *call, Json *list);

/* Each of these ends a page, and adds the note on how to go on if more remains. */
Json *page_items(Page *page);
/* Puts the items under `key`, with `total` and `truncated`. */
void page_put(Page *page, Json *result, const char *key);
/* For a contract's bare list: gives {result, total, truncated}, and makes the list the text. */
Json *page_bare(Page *page);

/* The same note, for a list that its source has paged. */
void page_note(Call *call, size_t offset, size_t returned, size_t total);
