/* The identity provider, Azure AD or OIDC: its endpoints, and its signatures. */
#pragma once

#include "base/call.h"

const char *provider_issuer(Arena *arena);
/* A member of its discovery document, such as token_endpoint; NULL if it has none. */
MUST_USE Error *provider_endpoint(Call *call, const char *name, const char **url);
/* The claims of a token that one of its keys signed and that is in date. Issuer and audience are
 * the caller's to check. */
MUST_USE Error *provider_verify(Call *call, const char *token, Json **claims);
MUST_USE NEVER_NULL Error *invalid_token(Call *call, const char *reason);
