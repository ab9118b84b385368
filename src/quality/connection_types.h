/* The types of connection, and the config that each takes. */
#pragma once

#include "base/call.h"

typedef enum { REACHES_DATABASE, REACHES_FILES, REACHES_PIPELINES } Reach;

typedef struct {
    const char *name;
    Reach reach;
    const char *required, *optional; /* keys, with spaces between */
    const char *destination;         /* the keys that decide where the credential goes */
    const char *credential;          /* its key in a dbt profile; NULL if the type takes none */
} ConnectionType;

NEVER_NULL const ConnectionType *connection_type(const char *name);
/* [{name, credential, config}], where `config` is a JSON Schema. */
Json *connection_types_described(JsonDoc *doc);
/* Refuses unknown and missing keys, and makes local paths absolute. */
MUST_USE Error *connection_config_check(Call *call, const ConnectionType *type, Json *config);
bool connection_destination_differs(Arena *arena, const ConnectionType *type, const Json *config,
                                    const Json *other);
