/* A hash table from text to pointers, in an arena. Start one as {0}. Keys are not copied. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *key; /* NULL in an empty slot */
    void *value;
    uint32_t hash, length;
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t count, capacity;
} Map;

void *map_get(const Map *map, const char *key); /* NULL if absent */
void *map_getn(const Map *map, const char *key, size_t length);
/* The place of the key's value, which is NULL if the key is new. Valid until the next insert. */
NEVER_NULL void **map_place(Arena *arena, Map *map, const char *key, size_t length);
void map_put(Arena *arena, Map *map, const char *key, const void *value);
/* For a map used as a set: true if the key was new. */
bool map_add(Arena *arena, Map *map, const char *key);
