/* libcurl, loaded at first use: linking it would load some thirty libraries at every start.
 * For http.c and mail.c. */
#pragma once

#include <curl/curl.h>

#include "base/call.h"

#define CURL_FUNCTIONS(EACH)                                                                       \
    EACH(global_init)                                                                              \
    EACH(free)                                                                                     \
    EACH(easy_init)                                                                                \
    EACH(easy_setopt)                                                                              \
    EACH(easy_getinfo)                                                                             \
    EACH(easy_header)                                                                              \
    EACH(easy_perform)                                                                             \
    EACH(easy_strerror)                                                                            \
    EACH(easy_cleanup)                                                                             \
    EACH(multi_init)                                                                               \
    EACH(multi_add_handle)                                                                         \
    EACH(multi_remove_handle)                                                                      \
    EACH(multi_perform)                                                                            \
    EACH(multi_poll)                                                                               \
    EACH(multi_info_read)                                                                          \
    EACH(multi_cleanup)                                                                            \
    EACH(url)                                                                                      \
    EACH(url_set)                                                                                  \
    EACH(url_get)                                                                                  \
    EACH(url_cleanup)

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define CURL_POINTER(name) __typeof__(curl_##name) *name;
    CURL_FUNCTIONS(CURL_POINTER)
} Libcurl;

extern Libcurl libcurl; /* filled by libcurl_load */

MUST_USE Error *libcurl_load(Arena *arena);
/* A handle for the URL, released with the arena. It speaks only the listed protocols. */
CURL *libcurl_handle(Arena *arena, const char *url, const char *protocols);
struct curl_slist *libcurl_list(Arena *arena, const Strings *lines);
/* Built from the code alone, since libcurl's own messages can quote a URL or a proxy's password. */
MUST_USE Error *libcurl_error(Arena *arena, CURLcode code, const char *host);
