#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

enum { READ_BYTES = 64 << 10, MOST_GROUPS = 256 };
static const double GRACE_SECONDS = 3, GLANCE_SECONDS = 0.05;

typedef struct {
    int fd;
    Buf unread;
    size_t given, searched; /* bytes already given as lines; bytes known to hold no newline */
} Stream;

struct Process {
    pid_t pid; /* also names its group */
    int input;
    Stream streams[2]; /* stdout, stderr */
    double kill_at;    /* 0 until interrupted */
    bool ends_its_group, ended;
    int exit_code;
};

Strings argv_of(Arena *arena, const char *const *words, size_t count)
{
    Strings argv = {0};
    for (size_t i = 0; i < count; i++)
        if (words[i])
            PUSH(arena, &argv, words[i]);
    return argv;
}

static bool is_changed(const char *entry, const char *const *changes, size_t count)
{
    size_t length = strcspn(entry, "=");
    for (size_t i = 0; i < count; i++)
        if (strcspn(changes[i], "=") == length && memcmp(changes[i], entry, length) == 0)
            return true;
    return false;
}

static char **environment_with(Arena *arena, const Strings *changes)
{
    Strings entries = {0};
    for (char **entry = environ; *entry; entry++)
        if (!is_changed(*entry, changes->items, changes->count))
            PUSH(arena, &entries, *entry);
    for (size_t i = 0; i < changes->count; i++)
        if (strchr(changes->items[i], '=') &&
            !is_changed(changes->items[i], changes->items + i + 1, changes->count - i - 1))
            PUSH(arena, &entries, changes->items[i]);
    PUSH(arena, &entries, NULL);
    return (char **)entries.items;
}

/* `standard` holds the child's descriptors 0 to 2; -1 is the null device. Gives an errno. */
static int spawn(const Program *program, const int standard[3], pid_t *pid)
{
    AUTO(arena_release) Arena scratch = {0};
    Strings argv = argv_of(&scratch, program->argv.items, program->argv.count);
    PUSH(&scratch, &argv, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        if (standard[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, standard[fd], fd);
    /* A library's descriptor, such as one that locks a database, may lack close-on-exec. */
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (program->folder)
        posix_spawn_file_actions_addchdir_np(&actions, program->folder);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawnp(pid, argv.items[0], &actions, &attributes, (char **)argv.items,
                               environment_with(&scratch, &program->environment));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* No code of ours runs after kill -9, so a shell outlives us. Each line tells it all the running
 * groups; when its input closes, it ends those of the last line. */
static const char WATCHDOG[] = "while read -r line; do groups=$line; done; [ \"$groups\" ] || exit;"
                               "kill -s INT -- $groups; sleep 1; kill -s KILL -- $groups";

static struct {
    pthread_mutex_t mutex;
    int input;
    pid_t groups[MOST_GROUPS];
} watchdog = {.mutex = PTHREAD_MUTEX_INITIALIZER, .input = -1};

static void watchdog_start(Arena *arena)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    Program shell = {.argv = ARGV(arena, "/bin/sh", "-c", WATCHDOG), .folder = "/"};
    pid_t pid;
    if (spawn(&shell, (int[]){ends[0], -1, -1}, &pid) == 0)
        watchdog.input = ends[1];
    else
        close(ends[1]);
    close(ends[0]);
}

/* Replaces one entry of the list, in which 0 is a free place. */
static void watchdog_swap(pid_t old, pid_t replacement)
{
    AUTO(arena_release) Arena scratch = {0};
    LOCKED(&watchdog.mutex);
    if (watchdog.input < 0)
        watchdog_start(&scratch);
    Buf line = {.arena = &scratch};
    bool swapped = false;
    for (size_t i = 0; i < MOST_GROUPS; i++) {
        if (!swapped && watchdog.groups[i] == old) {
            watchdog.groups[i] = replacement;
            swapped = true;
        }
        if (watchdog.groups[i])
            buf_printf(&line, " -%d", watchdog.groups[i]);
    }
    buf_putc(&line, '\n');
    if (!fd_write_all(watchdog.input, line.data, line.length))
        fd_close(&watchdog.input);
}

/* The group is signalled before its leader is reaped, while nothing else can have its number. */
static void reap(Process *process)
{
    if (process->kill_at || process->ends_its_group)
        kill(-process->pid, SIGKILL);
    watchdog_swap(process->pid, 0);
    int status = 0;
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR) {
    }
    process->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    process->ended = true;
}

static void process_release(void *handle)
{
    Process *process = handle;
    if (process->pid && !process->ended) {
        process->kill_at = clock_steady();
        reap(process);
    }
    fd_close(&process->input);
    fd_close(&process->streams[0].fd);
    fd_close(&process->streams[1].fd);
}

static bool open_pipe(int *read_end, int *write_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *read_end = ends[0];
    *write_end = ends[1];
    return true;
}

Error *process_start(Arena *arena, const Program *program, Process **out)
{
    Process *process = NEW(arena, Process);
    Stream unopened = {.fd = -1, .unread.arena = arena};
    *process = (Process){
        .input = -1, .streams = {unopened, unopened}, .ends_its_group = program->ends_its_group};
    arena_defer(arena, process_release, process);

    AUTO(fd_close) int its_stdin = -1;
    AUTO(fd_close) int its_stdout = -1;
    AUTO(fd_close) int its_stderr = -1;
    pid_t pid = 0;
    if ((!program->takes_input || open_pipe(&its_stdin, &process->input)) &&
        open_pipe(&process->streams[0].fd, &its_stdout) &&
        open_pipe(&process->streams[1].fd, &its_stderr))
        errno = spawn(program, (int[]){its_stdin, its_stdout, its_stderr}, &pid);
    if (errno)
        return fail_errno(arena, "cannot start %s", program->argv.items[0]);
    process->pid = pid;
    watchdog_swap(0, pid);
    *out = process;
    return NULL;
}

bool process_send(Process *process, const char *bytes, size_t length)
{
    return fd_write_all(process->input, bytes, length);
}

void process_interrupt(Process *process)
{
    if (process->ended || process->kill_at)
        return;
    process->kill_at = clock_steady() + GRACE_SECONDS;
    kill(-process->pid, SIGINT);
}

int process_exit_code(const Process *process)
{
    return process->exit_code;
}

static void read_some(Stream *stream)
{
    if (stream->given) {
        size_t left = stream->unread.length - stream->given;
        memmove(stream->unread.data, stream->unread.data + stream->given, left);
        buf_cut(&stream->unread, left);
        stream->given = 0;
    }
    char bytes[READ_BYTES];
    ssize_t count = read(stream->fd, bytes, sizeof bytes);
    if (count > 0)
        buf_add(&stream->unread, bytes, (size_t)count);
    else if (count == 0 || errno != EINTR)
        fd_close(&stream->fd);
}

static bool has_exited(const Process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

static bool is_drained(const Process *process)
{
    return process->streams[0].fd < 0 && process->streams[1].fd < 0;
}

static bool is_over(const Process *process)
{
    return process->ended && is_drained(process);
}

/* Waits a moment for output or the end. A grandchild may hold the pipes open, so once the program
 * has ended they are read only while they have something to give. */
static void advance(Process *process, double seconds)
{
    bool overdue = process->kill_at && clock_steady() >= process->kill_at;
    if (!process->ended && (overdue || has_exited(process)))
        reap(process);
    if (seconds > GLANCE_SECONDS)
        seconds = GLANCE_SECONDS;
    int milliseconds = process->ended || seconds <= 0 ? 0
                       : is_drained(process)          ? 1
                                                      : 1 + (int)(seconds * 1000);
    struct pollfd waits[] = {{process->streams[0].fd, POLLIN}, {process->streams[1].fd, POLLIN}};
    if (poll(waits, COUNT_OF(waits), milliseconds) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (waits[i].revents)
            read_some(&process->streams[i]);
        else if (process->ended)
            fd_close(&process->streams[i].fd);
}

static bool take_line(Stream *stream, ProcessLine *line)
{
    size_t left = stream->unread.length - stream->given;
    if (!left)
        return false;
    char *start = stream->unread.data + stream->given;
    char *newline = memchr(start + stream->searched, '\n', left - stream->searched);
    if (!newline && stream->fd >= 0) {
        stream->searched = left;
        return false;
    }
    *line = (ProcessLine){.text = start, .length = newline ? (size_t)(newline - start) : left};
    start[line->length] = '\0';
    stream->given += line->length + (newline != NULL);
    stream->searched = 0;
    return true;
}

ProcessEvent process_next(Process *process, double seconds, ProcessLine *line)
{
    double deadline = clock_steady() + seconds;
    for (bool looked = false;; looked = true) {
        for (size_t i = 0; i < COUNT_OF(process->streams); i++)
            if (take_line(&process->streams[i], line)) {
                line->from_stderr = i == 1;
                return PROCESS_LINE;
            }
        if (is_over(process))
            return PROCESS_ENDED;
        double left = deadline - clock_steady();
        if (looked && left <= 0 && !process->ended)
            return PROCESS_QUIET;
        advance(process, left);
    }
}

Error *process_run(Call *call, const Program *program, double timeout, Captured *captured)
{
    *captured = (Captured){.out = "", .err = ""};
    Process *process = NULL;
    TRY(process_start(call->arena, program, &process));
    fd_close(&process->input);
    double started = clock_steady();
    Error *error = NULL;
    while (!is_over(process)) {
        if (!error && timeout > 0 && clock_steady() - started > timeout)
            error = fail(call->arena, ERR_TIMEOUT, "%s did not finish in %g s",
                         path_name(program->argv.items[0]), timeout);
        if (!error)
            error = call_check_cancelled(call);
        if (error)
            process_interrupt(process);
        advance(process, GLANCE_SECONDS);
    }
    *captured = (Captured){.exit_code = process->exit_code,
                           .out = buf_text(&process->streams[0].unread),
                           .out_length = process->streams[0].unread.length,
                           .err = buf_text(&process->streams[1].unread)};
    return error;
}
