/* Exactly-once work on rows of the store. */
#pragma once

#include "base/call.h"

/* Finds a row and handles it in one write transaction, setting `busy` if there was one. While there
 * is none, no write lock is taken. */
MUST_USE Error *claim_next(Call *call, Error *(*find)(Call *call, Json **row),
                           Error *(*handle)(Call *call, const Json *row), bool *busy);
