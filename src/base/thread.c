#include "base/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

enum { STACK_BYTES = 16 << 20, MOST_WORKERS = 8 };

pthread_mutex_t *mutex_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

void mutex_leave(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

bool cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, double seconds)
{
    struct timespec deadline = clock_deadline(seconds);
    return pthread_cond_timedwait(condition, mutex, &deadline) == 0;
}

pthread_t thread_start(void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (failure)
        bug("cannot start a thread: %s", strerror(failure));
    return thread;
}

void thread_yield_to_others(void)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), 10);
}

size_t parallel_workers(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores > MOST_WORKERS ? MOST_WORKERS : (size_t)cores;
}

typedef struct {
    void (*work)(void *context, size_t index, size_t worker);
    void *context;
    size_t count;
    atomic_size_t next_index, next_worker;
} Loop;

static void *take_indexes(void *context)
{
    Loop *loop = context;
    size_t worker = loop->next_worker++;
    for (size_t index; (index = loop->next_index++) < loop->count;)
        loop->work(loop->context, index, worker);
    return NULL;
}

void parallel_for(size_t count, void (*work)(void *context, size_t index, size_t worker),
                  void *context)
{
    Loop loop = {.work = work, .context = context, .count = count};
    pthread_t others[MOST_WORKERS];
    size_t started = 0, workers = parallel_workers();
    for (; started + 1 < workers && started + 1 < count; started++)
        others[started] = thread_start(take_indexes, &loop);
    take_indexes(&loop);
    while (started)
        pthread_join(others[--started], NULL);
}
