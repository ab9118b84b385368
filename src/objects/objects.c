#include "objects/objects.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "objects/provider.h"

bool objects_is_remote(const char *root)
{
    return strstr(root, "://") != NULL;
}

Error *objects_open(Arena *arena, const char *root, const ObjectAccess *access, ObjectRoot **out)
{
    if (objects_is_remote(root))
        return fail(arena, ERR_INVALID, "%s is not a local folder", root);
    *out = NEW(arena, ObjectRoot);
    **out = (ObjectRoot){&local_provider, path_absolute(arena, NULL, root), .access = access};
    return NULL;
}

const char *objects_location(const ObjectRoot *root)
{
    return root->location;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const Object *)left)->name, ((const Object *)right)->name);
}

Error *objects_list(Call *call, const ObjectRoot *root, bool deep, Objects *out)
{
    *out = (Objects){0};
    TRY(root->provider->list(call, root, deep, out));
    if (out->count)
        qsort(out->items, out->count, sizeof(Object), by_name);
    return NULL;
}

Error *objects_find(Call *call, const ObjectRoot *root, const char *const *names, size_t count,
                    Objects *out)
{
    *out = (Objects){0};
    if (root->provider == &local_provider)
        return local_find(call, root, names, count, out);
    Objects all;
    TRY(objects_list(call, root, false, &all));
    for (size_t i = 0; all.count && i < count; i++) {
        const Object key = {.name = names[i]};
        const Object *found = bsearch(&key, all.items, all.count, sizeof(Object), by_name);
        if (found)
            PUSH(call->arena, out, *found);
    }
    return NULL;
}

void objects_read(Call *call, const ObjectRoot *root, ObjectRead *reads, size_t count)
{
    root->provider->read(call, root, reads, count);
}
