/* Which hosts the server answers to, and which pages may call it. */
#pragma once

#include "app/http/listener.h"

/* Settles the rules before any request. */
MUST_USE Error *origins_configure(Arena *arena, bool with_tls);
/* The server's own address for this request, with no closing slash. */
const char *base_url(Exchange *exchange);
/* False if it has answered: a refusal, or a CORS preflight. */
bool origin_admitted(Exchange *exchange);
/* Whether the request comes from the server's own page, and may act on its cookie. */
bool is_same_origin(Exchange *exchange);
