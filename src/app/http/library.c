#include "app/http/library.h"

#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <sys/resource.h>

#include "base/text.h"

Microhttpd mhd;

Error *microhttpd_load(Arena *arena)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY);
    if (!library)
        return hint(fail(arena, ERR_CONFIG, "cannot load libmicrohttpd.so.12"),
                    "On Debian or Ubuntu, run: sudo apt-get install libmicrohttpd12");
#define MHD_LOOK_UP(name) *(void **)&mhd.name = dlsym(library, "MHD_" #name);
    MHD_FUNCTIONS(MHD_LOOK_UP)
    return NULL;
}

const char *address_text(Arena *arena, const struct sockaddr *address, const char **port)
{
    char host[NI_MAXHOST] = "", service[NI_MAXSERV] = "";
    socklen_t length =
        address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    getnameinfo(address, length, host, sizeof host, service, sizeof service,
                NI_NUMERICHOST | NI_NUMERICSERV);
    if (port)
        *port = arena_strdup(arena, service);
    return arena_strdup(arena, host);
}

/* The usual soft limit of 1,024 descriptors is too few for a server. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max < 65536 ? limit.rlim_max : 65536;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void free_addresses(struct addrinfo **addresses)
{
    if (*addresses)
        freeaddrinfo(*addresses);
}

Error *listen_at(Arena *arena, const char *address, int *fd, const char **bound)
{
    const char *colon = strrchr(address, ':');
    int64_t number;
    if (!colon || colon == address || !text_to_int(colon + 1, &number) || number < 0 ||
        number > 65535)
        return fail(arena, ERR_CONFIG, "--listen must be HOST:PORT, not \"%s\"", address);
    size_t brackets = *address == '[' && colon[-1] == ']';
    const char *host = arena_strndup(arena, address + brackets,
                                     (size_t)(colon - address) - 2 * brackets),
               *port;
    AUTO(free_addresses) struct addrinfo *found = NULL;
    int failure =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return fail(arena, ERR_CONFIG, "cannot listen at %s: %s", address, gai_strerror(failure));

    struct sockaddr_storage own = {0};
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*fd, found->ai_addr, found->ai_addrlen) != 0 || listen(*fd, SOMAXCONN) != 0 ||
        getsockname(*fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) != 0)
        return hint(fail_errno(arena, "cannot listen at %s", address),
                    "Name another address with --listen.");
    host = address_text(arena, (struct sockaddr *)&own, &port);
    *bound = arena_printf(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    allow_all_descriptors();
    return NULL;
}
