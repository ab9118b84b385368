/* What a kind of storage supplies. Private to this folder. */
#pragma once

#include "objects/objects.h"

typedef struct {
    const char *scheme;
    Error *(*list)(Call *call, const ObjectRoot *root, bool deep, Objects *out);
    void (*read)(Call *call, const ObjectRoot *root, ObjectRead *reads, size_t count);
} Provider;

struct ObjectRoot {
    const Provider *provider;
    const char *location;
    const char *bucket, *prefix; /* the prefix is empty or ends in a slash */
    const ObjectAccess *access;
};

extern const Provider local_provider;

MUST_USE Error *local_find(Call *call, const ObjectRoot *root, const char *const *names,
                           size_t count, Objects *out);
