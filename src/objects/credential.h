/* Credentials of the process itself, found the way each cloud's own tools find them. */
#pragma once

#include "base/first.h"
#include "base/http.h"

typedef struct {
    const char *key_id, *secret; /* AWS only */
    const char *token;
    const char *quota_project; /* Google only */
    double expires;            /* 0: look it up afresh each time */
} Credential;

/* Finding none is no error, and leaves `out` empty: the bucket may be public. */
typedef Error *CredentialSource(Call *call, Credential *out);

MUST_USE Error *aws_credential(Call *call, Credential *out);
/* `key` is the text of a service account's key file, or NULL for the process's own credential. */
MUST_USE Error *google_credential(Call *call, const char *key, Credential *out);

/* Keeps a temporary credential under a name, until shortly before it expires. */
MUST_USE Error *credential_cached(Call *call, const char *name, CredentialSource *source,
                                  Credential *out);
bool credential_recall(Arena *arena, const char *name, Credential *out);
void credential_keep(const char *name, const Credential *credential);
/* After a refusal, so that a new sign-in takes effect without a restart. */
void credential_forget(const char *name);

/* A variable of the environment; NULL if it is unset or empty. */
const char *variable(const char *name);
/* A file that holds one token. */
MUST_USE Error *token_file_read(Arena *arena, const char *path, const char **token);
/* Puts "WHAT: " before the message. NULL stays NULL. */
MUST_USE Error *failure_of(Arena *arena, const char *what, Error *error);
