/* The endpoints under /api/v1/auth, by which a browser gets its cookie. */
#pragma once

#include "app/http/listener.h"

/* POST {} gives {mode, provider_login, user}; `user` is null until signed in. */
void serve_session(Exchange *exchange);
void serve_sign_out(Exchange *exchange);
/* POST {email} */
void serve_code_request(Exchange *exchange);
/* POST {email, code}; or {token}, from the link of `plumbline ui`. */
void serve_verify(Exchange *exchange);
/* The two ends of a visit to the identity provider. */
void serve_login(Exchange *exchange);
void serve_callback(Exchange *exchange);
