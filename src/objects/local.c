/* A folder on this machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "objects/root.h"

static Object object_of(Arena *arena, const char *name, const char *path, const struct stat *status)
{
    return (Object){
        .name = name,
        .location = path,
        .path = path,
        .size = status->st_size,
        .updated_ms = status->st_mtim.tv_sec * INT64_C(1000) + status->st_mtim.tv_nsec / 1000000,
        .etag = arena_printf(arena, "%" PRId64, (int64_t)status->st_size),
        /* The change time moves even when a copy keeps the size and the modification time. */
        .generation = arena_printf(arena, "%" PRId64 "%09ld", (int64_t)status->st_ctim.tv_sec,
                                   status->st_ctim.tv_nsec),
    };
}

static Error *check_folder(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(arena, "cannot read the folder %s", path);
    if (!S_ISDIR(status.st_mode))
        return hint(fail(arena, ERR_INVALID, "%s is a file, not a folder", path),
                    "Name the folder that holds it.");
    return NULL;
}

Error *local_find(Call *call, const ObjectRoot *root, const char *const *names, size_t count,
                  Objects *out)
{
    TRY(check_folder(call->arena, root->location));
    for (size_t i = 0; i < count; i++) {
        const char *path = path_join(call->arena, root->location, names[i]);
        struct stat status;
        if (stat(path, &status) != 0) {
            if (errno != ENOENT)
                return fail_errno(call->arena, "cannot read %s", path);
        } else if (S_ISREG(status.st_mode)) {
            PUSH(call->arena, out, object_of(call->arena, names[i], path, &status));
        }
    }
    return NULL;
}

static void folder_close(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* Links to folders are not followed, since they can form a circle. */
static Error *list_folder(Call *call, const ObjectRoot *root, const char *below, bool deep,
                          Objects *out)
{
    TRY(call_check_cancelled(call));
    const char *place = path_join(call->arena, root->location, below);
    AUTO(folder_close) DIR *folder = opendir(place);
    if (!folder)
        return fail_errno(call->arena, "cannot read the folder %s", place);
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (text_is(entry->d_name, ".") || text_is(entry->d_name, ".."))
            continue;
        const char *name = path_join(call->arena, below, arena_strdup(call->arena, entry->d_name));
        const char *path = path_join(call->arena, root->location, name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            PUSH(call->arena, out, object_of(call->arena, name, path, &status));
        else if (deep && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            TRY(list_folder(call, root, name, deep, out));
    }
    return NULL;
}

Error *local_list(Call *call, const ObjectRoot *root, bool deep, Objects *out)
{
    TRY(check_folder(call->arena, root->location));
    return list_folder(call, root, "", deep, out);
}

static Error *read_file(Call *call, ObjectRead *wanted)
{
    const char *path = wanted->object->path;
    if (wanted->save_as)
        return symlink(path, wanted->save_as) == 0
                   ? NULL
                   : fail_errno(call->arena, "cannot create %s", wanted->save_as);
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(call->arena, "cannot read %s", path);
    if (status.st_size > LARGEST_OBJECT)
        return fail(call->arena, ERR_LIMIT, "%s has %" PRId64 " bytes; the limit is 2 GiB", path,
                    (int64_t)status.st_size);
    size_t size = (size_t)status.st_size, used = 0;
    char *bytes = arena_alloc_raw(wanted->into ? wanted->into : call->arena, size + OBJECT_PADDING);
    for (ssize_t got; used < size && (got = read(fd, bytes + used, size - used)) != 0;) {
        if (got < 0 && errno != EINTR)
            return fail_errno(call->arena, "cannot read %s", path);
        used += got > 0 ? (size_t)got : 0;
    }
    memset(bytes + used, 0, OBJECT_PADDING);
    wanted->bytes = bytes;
    wanted->length = used;
    return NULL;
}

void local_read(Call *call, ObjectRead *reads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reads[i].error = read_file(call, &reads[i]);
}
