/* Other programs. Each runs in a process group of its own, with default signal handling, never
 * reads our stdin, and ends when we do, even if we are killed. */
#pragma once

#include "base/call.h"

typedef struct {
    Strings argv;        /* a first word without a slash is looked up on PATH */
    const char *folder;  /* NULL: the working folder */
    Strings environment; /* changes to ours: "NAME=value" sets, "NAME" unsets */
    bool takes_input;    /* stdin is fed by process_send, instead of being empty */
    bool ends_its_group; /* when it ends, whatever it started is killed */
} Program;

/* Program git = {.argv = ARGV(arena, "git", "show", revision)}; NULL words are left out. */
#define ARGV(arena, ...)                                                                           \
    argv_of(arena, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
Strings argv_of(Arena *arena, const char *const *words, size_t count);

typedef struct {
    int exit_code;         /* 128 + the signal, if one ended it */
    const char *out, *err; /* terminated */
    size_t out_length;
} Captured;

/* Runs a program to its end. An exit code is no error; failing to start (ERR_NOT_FOUND if there is
 * no such program), the timeout (0: none) and cancellation are. The last two leave what was
 * written so far in `captured`. */
MUST_USE Error *process_run(Call *call, const Program *program, double timeout, Captured *captured);

/* The rest is for following a program as it runs. One thread uses a Process at a time. */
typedef struct Process Process;

typedef struct {
    const char *text; /* terminated, without its newline, valid until the next process_next */
    size_t length;
    bool from_stderr;
} ProcessLine;

typedef enum { PROCESS_LINE, PROCESS_QUIET, PROCESS_ENDED } ProcessEvent;

/* Releasing the arena kills a process that is still running, with its group. */
MUST_USE Error *process_start(Arena *arena, const Program *program, Process **out);
/* False if the program no longer reads. */
bool process_send(Process *process, const char *bytes, size_t length);
/* Waits up to `seconds` for a line. PROCESS_ENDED comes once all the output has been given. */
ProcessEvent process_next(Process *process, double seconds, ProcessLine *line);
/* Sends INT to the group. Go on calling process_next, which sends KILL once the program has ended
 * or had three seconds to. */
void process_interrupt(Process *process);
int process_exit_code(const Process *process); /* after PROCESS_ENDED */
