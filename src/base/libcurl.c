#include "base/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { CONNECT_SECONDS = 10 };

Libcurl libcurl;
static bool loaded;

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY);
    if (!library)
        return;
#define CURL_LOOK_UP(name) *(void **)&libcurl.name = dlsym(library, "curl_" #name);
    CURL_FUNCTIONS(CURL_LOOK_UP)
    loaded = libcurl.easy_header && libcurl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

Error *libcurl_load(Arena *arena)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? NULL
                  : hint(fail(arena, ERR_CONFIG, "cannot load libcurl.so.4, version 7.85 or later"),
                         "On Debian or Ubuntu, run: sudo apt-get install libcurl4");
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)context;
    (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

CURL *libcurl_handle(Arena *arena, const char *url, const char *protocols)
{
    CURL *handle = libcurl.easy_init();
    if (!handle)
        bug("libcurl gave no handle");
    arena_defer(arena, libcurl.easy_cleanup, handle);
    libcurl.easy_setopt(handle, CURLOPT_URL, url);
    libcurl.easy_setopt(handle, CURLOPT_PROTOCOLS_STR, protocols);
    libcurl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    libcurl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    libcurl.easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        libcurl.easy_setopt(handle, CURLOPT_CAINFO, authorities);
    return handle;
}

struct curl_slist *libcurl_list(Arena *arena, const Strings *lines)
{
    struct curl_slist *list = NULL;
    for (size_t i = lines->count; i--;) {
        struct curl_slist *first = NEW(arena, struct curl_slist);
        *first = (struct curl_slist){.data = arena_strdup(arena, lines->items[i]), .next = list};
        list = first;
    }
    return list;
}

Error *libcurl_error(Arena *arena, CURLcode code, const char *host)
{
    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        return fail(arena, ERR_TIMEOUT, "%s did not answer in time", host);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return hint(fail(arena, ERR_CONFIG, "the certificate of %s cannot be verified", host),
                    "For a private authority, set SSL_CERT_FILE to its certificates.");
    case CURLE_LOGIN_DENIED:
        return fail(arena, ERR_FORBIDDEN, "%s refused the user name or password", host);
    default:
        return fail(arena, ERR_UNAVAILABLE, "no answer from %s: %s", host,
                    libcurl.easy_strerror(code));
    }
}
