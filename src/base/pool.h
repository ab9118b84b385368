/* The bounded pool of threads on which handlers block. Threads start as they are needed. */
#pragma once

#include <stdbool.h>

typedef struct PoolTask {
    void (*run)(void *context);
    void *context;
    struct PoolTask *next;
} PoolTask;

/* The task's memory is the caller's, and must last until `run` begins. */
void pool_submit(PoolTask *task);
/* False if tasks are still queued or running after that long. */
bool pool_drain(double seconds);
