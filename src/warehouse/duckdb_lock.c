#include "warehouse/duckdb_lock.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"

enum { LOCK_WAIT_SECONDS = 2 };

static Error *locked_error(Arena *arena, const char *path, int lock)
{
    struct flock holder = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    (void)fcntl(lock, F_OFD_GETLK, &holder);
    const char *program = path_real(arena, arena_printf(arena, "/proc/%d/exe", holder.l_pid));
    const char *who = holder.l_pid > 0 ? arena_printf(arena, "%s (PID %d)",
                                                      program ? program : "a process", holder.l_pid)
                                       : "another process";
    return hint(fail(arena, ERR_UNAVAILABLE, "The database %s is locked by %s", path, who),
                "DuckDB allows no reader while a program has the file open for writing. Let that "
                "program finish, or close it, and try again.");
}

Error *database_lock(Call *call, const char *path, int *lock)
{
    *lock = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*lock < 0 && errno == ENOENT)
        return hint(fail(call->arena, ERR_NOT_FOUND, "The database %s does not exist", path),
                    "Run dbt_build to create it, or check `path` in the profile.");
    if (*lock < 0)
        return fail_errno(call->arena, "Cannot open the database %s", path);
    double patience_ends = clock_steady() + LOCK_WAIT_SECONDS;
    struct flock shared = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    while (fcntl(*lock, F_OFD_SETLK, &shared) && (errno == EAGAIN || errno == EACCES)) {
        TRY(call_check_cancelled(call));
        if (clock_steady() > patience_ends)
            return locked_error(call->arena, path, *lock);
        clock_sleep(0.02);
    }
    return NULL;
}
