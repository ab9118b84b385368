/* Entries are never removed one by one. A cache that has grown too large is replaced, and freed
 * when its last call ends. */
#include "analysis/lineage_work.h"

enum { LARGEST_CACHE = 256 << 20 };

pthread_mutex_t lineage_cache_lock = PTHREAD_MUTEX_INITIALIZER;
static LineageCache *current;

static void release_child(void *arena)
{
    arena_release(arena);
}

Arena *arena_child(Arena *parent)
{
    Arena *child = NEW(parent, Arena);
    arena_defer(parent, release_child, child);
    return child;
}

static void free_if_idle(LineageCache *cache)
{
    if (cache == current || cache->users)
        return;
    Arena arena = cache->arena;
    arena_release(&arena);
}

static void leave(void *handle)
{
    LOCKED(&lineage_cache_lock);
    LineageCache *cache = handle;
    cache->users--;
    free_if_idle(cache);
}

LineageCache *lineage_cache(Arena *user)
{
    LOCKED(&lineage_cache_lock);
    LineageCache *old = current;
    if (!old || old->arena.reserved + old->lent_bytes > LARGEST_CACHE) {
        Arena arena = {0};
        current = NEW(&arena, LineageCache);
        current->arena = arena;
        if (old)
            free_if_idle(old);
    }
    current->users++;
    arena_defer(user, leave, current);
    return current;
}

Arena *cache_lend(LineageCache *cache)
{
    Arena *lent =
        cache->spare.count ? cache->spare.items[--cache->spare.count] : arena_child(&cache->arena);
    cache->lent_bytes -= lent->reserved;
    return lent;
}

void cache_take_back(LineageCache *cache, Arena *lent)
{
    cache->lent_bytes += lent->reserved;
    PUSH(&cache->arena, &cache->spare, lent);
}

void *cache_get(const LineageCache *cache, const char *key)
{
    return map_get(&cache->entries, key);
}

void cache_put(LineageCache *cache, const char *key, const void *value)
{
    map_put(&cache->arena, &cache->entries, arena_strdup(&cache->arena, key), value);
}
