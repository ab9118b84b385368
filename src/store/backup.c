#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/file.h"
#include "store/store.h"

static Error *write_copy(Call *call, const char *draft, const char *path, int64_t *bytes)
{
    struct stat written;
    AUTO(fd_close) int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(call->arena, "cannot write %s", path);
    TRY(store_exec(call, "VACUUM INTO $1", draft));
    if (fsync(fd) != 0 || fstat(fd, &written) != 0 || link(draft, path) != 0)
        return fail_errno(call->arena, "cannot write %s", path);
    *bytes = written.st_size;
    return NULL;
}

Error *store_backup(Call *call, const char *path, int64_t *bytes)
{
    if (access(path, F_OK) == 0)
        return hint(fail(call->arena, ERR_CONFLICT, "%s exists already", path),
                    "A backup never overwrites: name a new file.");
    TRY(store_home_create(call->arena));
    TRY(folder_create(call->arena, path_parent(call->arena, path)));
    const char *draft = arena_printf(call->arena, "%s.%s.tmp", path, random_uuid(call->arena));
    Error *error = write_copy(call, draft, path, bytes);
    unlink(draft);
    return error;
}
