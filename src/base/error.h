/* NULL is success. The message says what happened; the hint says what to do next. */
#pragma once

#include "base/arena.h"

typedef enum {
    ERR_INVALID,         /* the caller's input is wrong */
    ERR_NOT_FOUND,       /* the named thing does not exist */
    ERR_UNAUTHENTICATED, /* who is calling is unknown */
    ERR_FORBIDDEN,       /* a guard or a gate refused */
    ERR_CONFLICT,        /* the present state does not allow it */
    ERR_CONFIG,          /* the project, its profile or a setting is wrong or missing */
    ERR_FAILED,          /* dbt, a query or a file read failed */
    ERR_UNAVAILABLE,     /* a database or a service cannot be reached now */
    ERR_LIMIT,           /* a stated limit was passed */
    ERR_TIMEOUT,
    ERR_CANCELLED,
    ERR_INTERNAL,
} ErrorCode;

typedef struct Error {
    ErrorCode code;
    const char *message, *hint;
    const char *label;             /* a contract's own code, such as suite_not_found */
    struct yyjson_mut_val *detail; /* an object for programs, or NULL */
} Error;

#define TRY(expr)                                                                                  \
    do {                                                                                           \
        Error *err_ = (expr);                                                                      \
        if (err_)                                                                                  \
            return err_;                                                                           \
    } while (0)

MUST_USE NEVER_NULL PRINTF(3, 4) Error *fail(Arena *arena, ErrorCode code, const char *format, ...);
/* Appends errno's text to the message. A missing file is ERR_NOT_FOUND. */
MUST_USE NEVER_NULL PRINTF(2, 3) Error *fail_errno(Arena *arena, const char *format, ...);
/* NULL advice leaves the hint as it was. */
MUST_USE NEVER_NULL Error *hint(Error *error, const char *advice);
MUST_USE NEVER_NULL Error *labelled(Error *error, const char *label);
/* For an error that must outlive its arena. Drops the detail; NULL stays NULL. */
MUST_USE Error *error_copy(Arena *arena, const Error *error);
/* The label, or else the code's name. */
const char *error_label(const Error *error);
/* For a broken invariant, never for bad input. */
_Noreturn PRINTF(1, 2) void bug(const char *format, ...);
