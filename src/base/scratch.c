#include "base/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

static void remove_tree(void *path)
{
    enum { OPEN_FOLDERS = 16 };
    (void)nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

Error *scratch_folder(Arena *arena, const char **path)
{
    const char *parent = getenv("TMPDIR");
    parent = path_absolute(arena, NULL, parent && parent[0] ? parent : "/tmp");
    char *folder = arena_printf(arena, "%s/plumbline-XXXXXX", parent);
    if (!mkdtemp(folder))
        return fail_errno(arena, "Cannot make a scratch folder in %s", parent);
    arena_defer(arena, remove_tree, folder);
    *path = folder;
    return NULL;
}
