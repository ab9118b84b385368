#include "warehouse/first_environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"

static char **first;

__attribute__((constructor)) static void remember_first(void)
{
    first = environ;
}

static char **slot_starting(const char *prefix)
{
    for (char **slot = first; slot && *slot; slot++)
        if (text_starts(*slot, prefix))
            return slot;
    return NULL;
}

/* So that this program and its children keep the variable that gives up its place. */
static void move_environ(void)
{
    size_t count = 0;
    while (first[count])
        count++;
    char **copy = (char **)calloc(count + 1, sizeof *copy);
    if (!copy)
        bug("out of memory");
    memcpy((void *)copy, (void *)first, count * sizeof *copy);
    environ = copy;
}

bool first_environment_put(const char *entry)
{
    static const char *const SPARE[] = {
        "_=",       "SHLVL=",    "OLDPWD=", "PWD=",       "TERM=", "SHELL=",
        "LOGNAME=", "HOSTNAME=", "LANG=",   "PLUMBLINE_", "DBT_",  "PATH="};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&mutex);
    AUTO(arena_release) Arena arena = {0};
    char **slot = slot_starting(arena_strndup(&arena, entry, strcspn(entry, "=") + 1));
    for (size_t i = 0; !slot && i < COUNT_OF(SPARE); i++)
        slot = slot_starting(SPARE[i]);
    if (!slot || text_is(*slot, entry))
        return slot != NULL;
    if (environ == first)
        move_environ();
    *slot = (char *)entry;
    return true;
}
