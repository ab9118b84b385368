/* Signing a browser in: e-mail codes, and the cookie that follows any way of signing in. */
#pragma once

#include "base/call.h"
#include "base/caller.h"

enum { COOKIE_SECONDS = 24 * 3600 };

/* Mails a code in the background. Nothing shows whether the address is allowed. */
MUST_USE Error *email_code_send(Call *call, const char *email);
MUST_USE Error *email_code_redeem(Call *call, const char *email, const char *code,
                                  const Caller **caller);

/* 256 random bits, as text that fits a URL or a cookie. */
const char *random_token(Arena *arena);
MUST_USE Error *cookie_issue(Call *call, const Caller *caller, const char **cookie);
MUST_USE Error *auth_cookie(Call *call, const char *cookie, const Caller **caller);
MUST_USE Error *cookie_revoke(Call *call, const char *cookie);
