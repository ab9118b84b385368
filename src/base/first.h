/* FIRST_OF(flag, variable, "default") is the first text that is not NULL, or else NULL. */
#pragma once

#include "base/arena.h"

#define FIRST_OF(...)                                                                              \
    first_of((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static inline const char *first_of(const char *const *texts, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++)
        if (texts[i])
            return texts[i];
    return texts[count - 1];
}
