/* The one warm worker of this process. README.md has its protocol. */
#pragma once

#include "base/process.h"
#include "dbt/setup.h"

/* For a server: starts the worker in the background, if there is a project and a dbt that it fits.
 * From now on a worker that is lost is replaced at once. */
void dbt_warm_up(void);
void dbt_shut_down(void);

typedef struct {
    Process *process;
    bool is_ready; /* it has said so already */
} Worker;

typedef enum {
    WORKER_KEEP,
    WORKER_REPLACE,
    WORKER_UNFIT, /* none is started again until the installation or the adapter changes */
} WorkerFate;

/* Starts one if need be. False if this dbt must run as a plain program. After true, the same thread
 * calls worker_return. */
bool worker_take(const DbtSetup *setup, Worker *out);
void worker_return(const DbtSetup *setup, WorkerFate fate);

void worker_send(Process *process, const Json *message);
/* NULL if the line is dbt's output, not the worker's. */
Json *worker_message(JsonDoc *doc, const ProcessLine *line);
