#include "app/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "base/job.h"
#include "registry/catalog.h"

static int signal_pipe[2];

static void hear_signal(int number)
{
    static volatile sig_atomic_t interrupts;
    int saved = errno;
    calls_cancel_all();
    if ((number == SIGINT && interrupts++) || write(signal_pipe[1], "", 1) < 0)
        _exit(128 + number);
    errno = saved;
}

void stop_on_signals(void)
{
    if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        bug("cannot open a pipe");
    struct sigaction action = {.sa_handler = hear_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int stop_signal_fd(void)
{
    return signal_pipe[0];
}

void stop_process(int status)
{
    fflush(stdout);
    jobs_stop();
    toolsets_stop();
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(status); /* exit would run the drivers' destructors under threads that still use them */
}
