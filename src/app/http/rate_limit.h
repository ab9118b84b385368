/* Requests a minute, counted before sign-in. */
#pragma once

#include "app/http/listener.h"

typedef enum { RATE_FREE, RATE_USUAL, RATE_SIGN_IN, RATE_WEBHOOK } RateClass;

/* False if it has answered 429. `credential` may be NULL. */
bool rate_admitted(Exchange *exchange, RateClass class, const char *credential);
