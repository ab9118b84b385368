/* Locks, threads with room for deep recursion, and a loop over all cores. */
#pragma once

#include <pthread.h>

#include "base/arena.h"

pthread_mutex_t *mutex_take(pthread_mutex_t *mutex);
void mutex_leave(pthread_mutex_t **mutex);
/* Holds the mutex to the end of the scope. */
#define LOCKED(mutex)                                                                              \
    AUTO(mutex_leave) __attribute__((unused)) pthread_mutex_t *held_ = mutex_take(mutex)

/* False if the time ran out. */
bool cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds);

/* Join or detach the result. The thread receives no signals. */
pthread_t thread_start(void *(*run)(void *), void *context);

/* Lowers the priority of this thread for good, and of any that it starts. */
void thread_yield_to_others(void);

size_t parallel_workers(void);
/* Runs work for each index below count, and waits. `worker` is below parallel_workers(), and
 * no two threads share one, so it can choose an arena. */
void parallel_for(size_t count, void (*work)(void *context, size_t index, size_t worker),
                  void *context);
