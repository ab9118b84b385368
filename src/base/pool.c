#include "base/pool.h"

#include "base/clock.h"
#include "base/thread.h"

enum { MOST_THREADS = 128 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_queued = PTHREAD_COND_INITIALIZER, drained = PTHREAD_COND_INITIALIZER;
static PoolTask *first, *last;
static size_t threads, unfinished;

static PoolTask next_task(bool finished_one)
{
    LOCKED(&mutex);
    if (finished_one && --unfinished == 0)
        pthread_cond_broadcast(&drained);
    while (!first)
        pthread_cond_wait(&work_queued, &mutex);
    PoolTask task = *first;
    first = task.next;
    return task;
}

static void *work(void *unused)
{
    for (PoolTask task = next_task(false);; task = next_task(true))
        task.run(task.context);
    return unused;
}

void pool_submit(PoolTask *task)
{
    LOCKED(&mutex);
    task->next = NULL;
    *(first ? &last->next : &first) = task;
    last = task;
    if (++unfinished > threads && threads < MOST_THREADS) {
        threads++;
        pthread_detach(thread_start(work, NULL));
    }
    pthread_cond_signal(&work_queued);
}

bool pool_drain(double seconds)
{
    LOCKED(&mutex);
    double deadline = clock_steady() + seconds;
    while (unfinished && cond_wait_for(&drained, &mutex, deadline - clock_steady()))
        continue;
    return !unfinished;
}
