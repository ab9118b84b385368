/* One request, whichever door it came through. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "base/log.h"

typedef enum { DOOR_CLI, DOOR_STDIO, DOOR_HTTP } Door;

/* Where a call's progress and log go. The door limits their rate. Either function may be NULL. */
typedef struct {
    void (*progress)(void *context, double done, double total, const char *message);
    void (*log)(void *context, LogLevel level, const char *message);
    void *context;
} Listener;

typedef struct Call {
    Arena *arena;
    JsonDoc *doc;
    Door door;
    const struct Caller *caller; /* NULL: the local user */
    const atomic_bool *cancelled;
    Listener listener;

    /* Set by the registry. */
    const struct Tool *tool;
    const char *operation; /* the tool's name */
    const Json *declared;  /* the properties of its input schema */
    Json *args;            /* checked, with defaults filled in and nulls dropped */

    /* A handler may set these beside its result. */
    const char *text;    /* the reply's text, where that is not the result as JSON */
    const char *display; /* what the command line prints, where that is not the result as tables */
    Strings notes;       /* further blocks of text */
    int exit_status;     /* of the command line */
} Call;

/* For work of the program's own: no arguments, no listener, never cancelled. */
Call call_new(Arena *arena, Door door);

/* Reading an undeclared argument is a bug. An absent one is NULL, `otherwise`, false or empty. */
Json *arg(const Call *call, const char *name);
const char *arg_str(const Call *call, const char *name);
int64_t arg_int(const Call *call, const char *name, int64_t otherwise);
double arg_real(const Call *call, const char *name, double otherwise);
bool arg_bool(const Call *call, const char *name);
Strings arg_strings(const Call *call, const char *name);

/* Whatever waits or loops for long asks this several times a second. It is also true once the
 * process is stopping. */
bool call_cancelled(const Call *call);
MUST_USE Error *call_check_cancelled(const Call *call);
void calls_cancel_all(void); /* safe in a signal handler */

/* A total of 0 is unknown. Any thread may report, until the handler returns. */
void call_progress(const Call *call, double done, double total, const char *message);
PRINTF(3, 4) void call_log(const Call *call, LogLevel level, const char *format, ...);
PRINTF(2, 3) void call_note(Call *call, const char *format, ...);
