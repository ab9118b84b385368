/* libmicrohttpd, loaded when a server starts: linking it would load GnuTLS at every start. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

#define MHD_FUNCTIONS(EACH)                                                                        \
    EACH(start_daemon)                                                                             \
    EACH(quiesce_daemon)                                                                           \
    EACH(get_connection_info)                                                                      \
    EACH(get_connection_values)                                                                    \
    EACH(suspend_connection)                                                                       \
    EACH(resume_connection)                                                                        \
    EACH(create_response_from_buffer)                                                              \
    EACH(create_response_from_callback)                                                            \
    EACH(add_response_header)                                                                      \
    EACH(queue_response)                                                                           \
    EACH(destroy_response)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define MHD_POINTER(name) __typeof__(MHD_##name) *name;
    MHD_FUNCTIONS(MHD_POINTER)
} Microhttpd;

extern Microhttpd mhd;

MUST_USE Error *microhttpd_load(Arena *arena);
/* A listening socket, and its address as a URL writes it. */
MUST_USE Error *listen_at(Arena *arena, const char *address, int *fd, const char **bound);
/* The numeric host of a socket address. */
const char *address_text(Arena *arena, const struct sockaddr *address, const char **port);
