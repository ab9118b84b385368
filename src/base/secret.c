#include "base/secret.h"

#include <string.h>

#include "base/text.h"
#include "base/thread.h"

enum { SHORTEST_SECRET = 4 }; /* starring out shorter ones would garble every message */

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static Strings secrets; /* longest first, since one may hold another */

void secret_register(const char *value)
{
    LOCKED(&mutex);
    if (!value || strlen(value) < SHORTEST_SECRET || strings_have(&secrets, value))
        return;
    PUSH(&memory, &secrets, NULL);
    size_t at = secrets.count - 1;
    for (; at && strlen(secrets.items[at - 1]) < strlen(value); at--)
        secrets.items[at] = secrets.items[at - 1];
    secrets.items[at] = arena_strdup(&memory, value);
}

const char *secret_scrub(Arena *arena, const char *text)
{
    LOCKED(&mutex);
    for (size_t i = 0; text && i < secrets.count; i++)
        if (strstr(text, secrets.items[i]))
            text = text_replace(arena, text, secrets.items[i], "*****");
    return text;
}
