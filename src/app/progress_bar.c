#include "app/progress_bar.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "base/thread.h"

enum { BAR_WIDTH = 24 };
static const double REDRAW_GAP = 0.05;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static double drawn_at; /* 0 while nothing shows */

static void draw(void *unused, double done, double total, const char *message)
{
    (void)unused;
    LOCKED(&mutex);
    if (clock_steady() - drawn_at < REDRAW_GAP)
        return;
    drawn_at = clock_steady();
    AUTO(arena_release) Arena scratch = {0};
    const char *line = terminal_safe(&scratch, message ? message : "");
    if (total > 0) {
        char bar[BAR_WIDTH + 1] = {0};
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i < done / total * BAR_WIDTH ? '#' : '.';
        line = arena_printf(&scratch, "[%s] %.0f/%.0f %s", bar, done, total, line);
    }
    struct winsize terminal = {0};
    size_t width =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col ? terminal.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", (int)utf8_fit(line, strcspn(line, "\n"), width - 1), line);
}

Listener progress_bar(void)
{
    return (Listener){.progress = isatty(STDERR_FILENO) ? draw : NULL};
}

void progress_bar_clear(void)
{
    LOCKED(&mutex);
    if (drawn_at > 0)
        fputs("\r\033[K", stderr);
    drawn_at = 0;
}
