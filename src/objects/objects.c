#include "objects/objects.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "objects/root.h"

static const Service *const services[] = {&s3_service, &gcs_service};

/* The length of the scheme in front of ://, or 0. */
static size_t scheme_length(const char *root)
{
    size_t length = strspn(root, LETTERS_AND_DIGITS "+");
    return text_starts(root + length, "://") ? length : 0;
}

bool objects_is_remote(const char *root)
{
    return scheme_length(root) > 0;
}

static Error *open_bucket(Arena *arena, const char *uri, ObjectRoot *root)
{
    const char *scheme = text_lower(arena, arena_strndup(arena, uri, scheme_length(uri)));
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (text_is(scheme, services[i]->scheme))
            root->service = services[i];
    if (!root->service)
        return hint(
            fail(arena, ERR_INVALID, "%s:// is not a kind of storage that can be read", scheme),
            "Give a local folder, s3://bucket/prefix or gs://bucket/prefix.");
    const char *bucket = uri + strlen(scheme) + strlen("://");
    size_t length = strspn(bucket, LETTERS_AND_DIGITS "._-");
    /* The text is not quoted, since what is wrong with it may be a key before an @. */
    if (!isalnum((unsigned char)*bucket) || (bucket[length] && bucket[length] != '/'))
        return hint(fail(arena, ERR_INVALID, "%s:// must be followed by a bucket's name", scheme),
                    "A name has letters, digits, dots, hyphens and underscores. Credentials come "
                    "from the environment, never from the address.");
    root->bucket = arena_strndup(arena, bucket, length);
    const char *prefix = url_base(arena, bucket + length + strspn(bucket + length, "/"));
    root->prefix = *prefix ? arena_printf(arena, "%s/", prefix) : "";
    root->location =
        arena_printf(arena, "%s://%s%s%s", scheme, root->bucket, *prefix ? "/" : "", prefix);
    return NULL;
}

Error *objects_open(Arena *arena, const char *root, const ObjectAccess *access, ObjectRoot **out)
{
    *out = NEW(arena, ObjectRoot);
    if (access)
        (*out)->access = *access;
    if (objects_is_remote(root))
        return open_bucket(arena, root, *out);
    (*out)->location = path_absolute(arena, NULL, root);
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
    TRY((root->service ? bucket_list : local_list)(call, root, deep, out));
    if (out->count)
        qsort(out->items, out->count, sizeof(Object), by_name);
    return NULL;
}

Error *objects_find(Call *call, const ObjectRoot *root, const char *const *names, size_t count,
                    Objects *out)
{
    *out = (Objects){0};
    if (!root->service)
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
    if (root->service)
        bucket_read(call, root, reads, count);
    else
        local_read(call, reads, count);
}
