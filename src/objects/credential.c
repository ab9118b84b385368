#include "objects/credential.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/thread.h"

enum { RENEW_SECONDS_EARLY = 240, REMEMBER_NONE_SECONDS = 60 };

typedef struct {
    Arena arena;
    Credential held;
} Kept;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static Map kept_by_name;

static Credential copy_of(Arena *arena, const Credential *credential)
{
    return (Credential){
        .key_id = arena_strdup(arena, credential->key_id),
        .secret = arena_strdup(arena, credential->secret),
        .token = arena_strdup(arena, credential->token),
        .quota_project = arena_strdup(arena, credential->quota_project),
        .expires = credential->expires,
    };
}

bool credential_recall(Arena *arena, const char *name, Credential *out)
{
    LOCKED(&mutex);
    const Kept *kept = map_get(&kept_by_name, name);
    if (!kept || kept->held.expires - RENEW_SECONDS_EARLY < clock_now())
        return false;
    *out = copy_of(arena, &kept->held);
    return true;
}

void credential_keep(const char *name, const Credential *credential)
{
    LOCKED(&mutex);
    Kept *kept = map_get(&kept_by_name, name);
    if (!kept) {
        kept = NEW(&memory, Kept);
        map_put(&memory, &kept_by_name, arena_strdup(&memory, name), kept);
    }
    arena_release(&kept->arena);
    kept->held = copy_of(&kept->arena, credential);
}

Error *credential_cached(Call *call, const char *name, CredentialSource *source, Credential *out)
{
    if (credential_recall(call->arena, name, out))
        return NULL;
    *out = (Credential){0};
    TRY(source(call, out));
    secret_register(out->secret);
    secret_register(out->token);
    if (!out->secret && !out->token) /* off a cloud, each search waits for a metadata server */
        out->expires = clock_now() + RENEW_SECONDS_EARLY + REMEMBER_NONE_SECONDS;
    credential_keep(name, out);
    return NULL;
}

void credential_forget(const char *name)
{
    credential_keep(name, &(Credential){0});
}

const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

Error *token_file_read(Arena *arena, const char *path, const char **token)
{
    char *text;
    TRY(file_read(arena, path_absolute(arena, NULL, path), &text, NULL));
    *token = text_trim(arena, text);
    secret_register(*token);
    return NULL;
}

Error *failure_of(Arena *arena, const char *what, Error *error)
{
    if (!error || error->code == ERR_CANCELLED)
        return error;
    /* A missing key file must not read as a missing bucket. */
    ErrorCode code = error->code == ERR_NOT_FOUND ? ERR_CONFIG : error->code;
    return hint(fail(arena, code, "%s: %s", what, error->message), error->hint);
}
