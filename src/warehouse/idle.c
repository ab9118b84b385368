#include "warehouse/idle.h"

#include "base/text.h"
#include "base/thread.h"

void *idle_take(IdleSet *set, const char *key)
{
    LOCKED(&set->mutex);
    for (size_t i = 0; i < set->capacity; i++) {
        IdleEntry entry = set->entries[i];
        if (entry.thing && (!key || text_is(entry.key, key))) {
            set->entries[i] = (IdleEntry){0};
            return entry.thing;
        }
    }
    return NULL;
}

void *idle_put(IdleSet *set, const char *key, void *thing)
{
    LOCKED(&set->mutex);
    IdleEntry moving = {key, thing};
    for (size_t i = 0; moving.thing && i < set->capacity; i++) {
        IdleEntry older = set->entries[i];
        set->entries[i] = moving;
        moving = older;
    }
    return moving.thing;
}
