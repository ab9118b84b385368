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
#include "base/thread.h"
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

/* Most of a large read's time goes on faulting in fresh pages, which cores can share. */
enum { PIECE_BYTES = 4 << 20 };

typedef struct {
    int fd;
    char *bytes;
    size_t size;
    atomic_int failure;
    atomic_bool shrank;
} Pieces;

static void read_piece(void *context, size_t index, size_t worker)
{
    (void)worker;
    Pieces *file = context;
    size_t at = index * PIECE_BYTES,
           end = at + PIECE_BYTES < file->size ? at + PIECE_BYTES : file->size;
    while (at < end && !file->failure && !file->shrank) {
        ssize_t got = pread(file->fd, file->bytes + at, end - at, (off_t)at);
        if (got > 0)
            at += (size_t)got;
        else if (got == 0)
            file->shrank = true;
        else if (errno != EINTR)
            file->failure = errno;
    }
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
    size_t size = (size_t)status.st_size, count = (size + PIECE_BYTES - 1) / PIECE_BYTES;
    Pieces file = {.fd = fd, .size = size};
    file.bytes = arena_alloc_raw(wanted->into ? wanted->into : call->arena, size + OBJECT_PADDING);
    parallel_for(count, read_piece, &file);
    errno = file.failure;
    if (errno)
        return fail_errno(call->arena, "cannot read %s", path);
    if (file.shrank)
        return fail(call->arena, ERR_CONFLICT, "%s was rewritten while it was read", path);
    memset(file.bytes + size, 0, OBJECT_PADDING);
    wanted->bytes = file.bytes;
    wanted->length = size;
    return NULL;
}

void local_read(Call *call, ObjectRead *reads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reads[i].error = read_file(call, &reads[i]);
}
