/* Things that are dear to make, kept between uses and found by a key. For any thread. */
#pragma once

#include <pthread.h>
#include <stddef.h>

enum { MOST_IDLE = 8 };

typedef struct {
    const char *key; /* the thing owns it */
    void *thing;
} IdleEntry;

typedef struct {
    pthread_mutex_t mutex;
    size_t capacity; /* up to MOST_IDLE */
    IdleEntry entries[MOST_IDLE];
} IdleSet;

/* NULL if there is none. A NULL key takes any. */
void *idle_take(IdleSet *set, const char *key);
/* Gives back the oldest thing, if it had to make room. */
void *idle_put(IdleSet *set, const char *key, void *thing);
