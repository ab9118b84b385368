#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Error *fail(Arena *arena, ErrorCode code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    Error *error = NEW(arena, Error);
    *error = (Error){.code = code, .message = arena_vprintf(arena, format, values)};
    va_end(values);
    return error;
}

Error *fail_errno(Arena *arena, const char *format, ...)
{
    int cause = errno;
    va_list values;
    va_start(values, format);
    const char *what = arena_vprintf(arena, format, values);
    va_end(values);
    return fail(arena, cause == ENOENT ? ERR_NOT_FOUND : ERR_FAILED, "%s: %s", what,
                strerror(cause));
}

Error *hint(Error *error, const char *advice)
{
    if (advice)
        error->hint = advice;
    return error;
}

Error *labelled(Error *error, const char *label)
{
    error->label = label;
    return error;
}

Error *error_copy(Arena *arena, const Error *error)
{
    if (!error)
        return NULL;
    Error *copy = fail(arena, error->code, "%s", error->message);
    copy->hint = arena_strdup(arena, error->hint);
    copy->label = arena_strdup(arena, error->label);
    return copy;
}

const char *error_label(const Error *error)
{
    static const char *const names[] = {
        [ERR_INVALID] = "invalid_input",
        [ERR_NOT_FOUND] = "not_found",
        [ERR_UNAUTHENTICATED] = "unauthenticated",
        [ERR_FORBIDDEN] = "refused",
        [ERR_CONFLICT] = "conflict",
        [ERR_CONFIG] = "configuration",
        [ERR_FAILED] = "failed",
        [ERR_UNAVAILABLE] = "unavailable",
        [ERR_LIMIT] = "limit_exceeded",
        [ERR_TIMEOUT] = "timeout",
        [ERR_CANCELLED] = "cancelled",
        [ERR_INTERNAL] = "internal",
    };
    return error->label ? error->label : names[error->code];
}

void bug(const char *format, ...)
{
    Arena arena = {0};
    va_list values;
    va_start(values, format);
    fprintf(stderr, "plumbline: internal fault: %s\n", arena_vprintf(&arena, format, values));
    va_end(values);
    abort();
}
