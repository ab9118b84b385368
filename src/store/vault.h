/* Credentials at rest: AES-256-GCM under PLUMBLINE_SECRET_KEY, or else a key file in the store's
 * folder. Keep the sealed text in any column. Both functions register the secret (base/secret.h),
 * and NULL stays NULL. */
#pragma once

#include "base/error.h"

MUST_USE Error *vault_seal(Arena *arena, const char *secret, const char **sealed);
MUST_USE Error *vault_open(Arena *arena, const char *sealed, const char **secret);
/* A stable key of its own for each purpose, in hex, for signing. */
MUST_USE Error *vault_derived_key(Arena *arena, const char *purpose, const char **key);
