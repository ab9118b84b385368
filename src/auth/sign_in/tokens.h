/* The identity provider's tokens, as callers. */
#pragma once

#include "base/call.h"
#include "base/caller.h"

/* `resource` is the server's configured public MCP URL, which Azure may give as the audience, or
 * NULL. */
MUST_USE Error *auth_access_token(Call *call, const char *token, const char *resource,
                                  const Caller **caller);
/* The end of a browser's sign-in: the token endpoint's reply, whose ID token must repeat the nonce.
 */
MUST_USE Error *auth_id_token(Call *call, const Json *tokens, const char *nonce,
                              const Caller **caller);
