/* The store's folder, and which of the processes that share it are alive. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/setting.h"
#include "base/thread.h"
#include "store/database.h"
#include "store/store.h"

static const char *(*find_project)(Arena *arena);
static pthread_once_t located = PTHREAD_ONCE_INIT;
static Arena memory;
static const char *home, *database_path;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int processes_fd = -1; /* never closed: that would drop this process's lock */
static int64_t own_number;

void store_set_project_finder(const char *(*project_folder)(Arena *arena))
{
    find_project = project_folder;
}

static const char *default_home(void)
{
    const char *data = getenv("XDG_DATA_HOME");
    data = data && *data == '/' ? data : "~/.local/share";
    const char *project = find_project ? find_project(&memory) : NULL;
    project = project ? path_real(&memory, project) : NULL;
    if (!project)
        return arena_printf(&memory, "%s/plumbline/default", data);
    return arena_printf(&memory, "%s/plumbline/%.64s-%.12s", data, path_name(project),
                        sha256_hex(&memory, project, strlen(project)));
}

static void locate(void)
{
    home = path_absolute(&memory, NULL, setting("home") ? setting("home") : default_home());
    database_path = path_join(&memory, home, "store.db");
}

const char *store_home(void)
{
    pthread_once(&located, locate);
    return home;
}

const char *home_database_path(void)
{
    pthread_once(&located, locate);
    return database_path;
}

bool store_exists(void)
{
    return database_current() || is_file(home_database_path());
}

static Error *unusable(Error *error)
{
    error->code = ERR_CONFIG;
    return hint(error, "Set PLUMBLINE_HOME to a folder that you can write.");
}

Error *store_home_create(Arena *arena)
{
    Error *error = folder_create(arena, path_parent(arena, store_home()));
    if (!error && mkdir(home, 0700) != 0 && errno != EEXIST)
        error = fail_errno(arena, "cannot create the store's folder %s", home);
    return error ? unusable(error) : NULL;
}

Error *home_prepare(Arena *arena)
{
    LOCKED(&mutex);
    if (processes_fd >= 0)
        return NULL;
    TRY(store_home_create(arena));
    /* SQLite would make the file readable by all; its journal copies this mode. */
    AUTO(fd_close) int fd = open(database_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        processes_fd =
            open(path_join(arena, home, "processes.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return processes_fd >= 0 ? NULL
                             : unusable(fail_errno(arena, "cannot open the store in %s", home));
}

/* A process locks one byte, at a random offset. The kernel frees it however the process ends. */
static struct flock byte_lock(int64_t number)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
}

Error *process_number(Arena *arena, int64_t *number)
{
    LOCKED(&mutex);
    if (!own_number) {
        uint64_t random;
        random_bytes(&random, sizeof random);
        struct flock lock = byte_lock((int64_t)(random >> 12) + 1);
        if (fcntl(processes_fd, F_SETLK, &lock) != 0)
            return fail_errno(arena, "cannot lock a file in %s", home);
        own_number = lock.l_start;
    }
    *number = own_number;
    return NULL;
}

bool process_is_alive(int64_t number)
{
    LOCKED(&mutex);
    struct flock lock = byte_lock(number);
    return number > 0 && (number == own_number || fcntl(processes_fd, F_GETLK, &lock) != 0 ||
                          lock.l_type != F_UNLCK);
}
