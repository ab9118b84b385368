#include "base/map.h"

#include <string.h>

static uint32_t hash_of(const char *key, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        if (length - at >= 8)
            memcpy(&word, key + at, 8);
        else
            for (size_t i = at; i < length; i++)
                word = word << 8 | (unsigned char)key[i];
        hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    return (uint32_t)(hash * 0xD6E8FEB86659FD93u >> 32);
}

static MapSlot *slot_for(const Map *map, const char *key, size_t length, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->length == length && memcmp(slot->key, key, length) == 0))
            return slot;
    }
}

static void enlarge(Arena *arena, Map *map)
{
    Map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    larger.slots = NEW_ARRAY(arena, MapSlot, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        MapSlot slot = map->slots[i];
        if (slot.key)
            *slot_for(&larger, slot.key, slot.length, slot.hash) = slot;
    }
    *map = larger;
}

void *map_getn(const Map *map, const char *key, size_t length)
{
    return map->count ? slot_for(map, key, length, hash_of(key, length))->value : NULL;
}

void *map_get(const Map *map, const char *key)
{
    return map_getn(map, key, strlen(key));
}

void **map_place(Arena *arena, Map *map, const char *key, size_t length)
{
    if (map->count * 2 >= map->capacity)
        enlarge(arena, map);
    uint32_t hash = hash_of(key, length);
    MapSlot *slot = slot_for(map, key, length, hash);
    if (!slot->key) {
        *slot = (MapSlot){.key = key, .hash = hash, .length = (uint32_t)length};
        map->count++;
    }
    return &slot->value;
}

void map_put(Arena *arena, Map *map, const char *key, const void *value)
{
    *map_place(arena, map, key, strlen(key)) = (void *)value;
}

bool map_add(Arena *arena, Map *map, const char *key)
{
    void **place = map_place(arena, map, key, strlen(key));
    if (*place)
        return false;
    *place = (void *)key;
    return true;
}
