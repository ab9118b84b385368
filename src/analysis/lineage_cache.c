/* Entries are never removed one by one. A cache that has grown too large is replaced, and freed
 * when its last call ends. */
#include "analysis/lineage_work.h"

enum { LARGEST_CACHE = 256 << 20 };

pthread_mutex_t lineage_cache_lock = PTHREAD_MUTEX_INITIALIZER;
static LineageCache *current;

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
    if (!old || old->arena.reserved > LARGEST_CACHE) {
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

void *cache_get(const LineageCache *cache, const char *key)
{
    return map_get(&cache->entries, key);
}

void cache_put(LineageCache *cache, const char *key, const void *value)
{
    map_put(&cache->arena, &cache->entries, arena_strdup(&cache->arena, key), value);
}
