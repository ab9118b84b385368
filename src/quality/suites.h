/* Suites: their targets, their column policies, and the document that carries their checks. */
#pragma once

#include "quality/engine/engine.h"

/* {id, name, description, connection_id, target, asset_id, column_policy, dbt_key} */
MUST_USE Error *suite_load(Call *call, const char *suite_id, Json **out);
/* From {connection_id, name, description}; the caller owns it. Gives it as suite_load does. */
MUST_USE Error *suite_insert(Call *call, const Json *fields, Json **out);

/* A target that has been checked and looked at, outside any transaction. */
typedef struct {
    Json *spec;
    const TargetInfo *identity;
    bool opened;
} CheckedTarget;

/* A target that does not open is accepted, with a note. */
MUST_USE Error *suite_check_target(Call *call, const char *connection_id, const Json *spec,
                                   CheckedTarget *out);
/* Other data starts afresh: baselines are dropped and incidents resolved.  */
MUST_USE Error *suite_set_target(Call *call, const Json *suite, const CheckedTarget *target);
/* What the target is, with its columns; NULL and a note if it does not open. */
const TargetInfo *target_peek(Call *call, const Origin *origin, const Json *spec);

/* `fields` is {pii_columns, identifier_column}. Gives the policy as get_column_policy does. */
MUST_USE Error *suite_set_policy(Call *call, const char *suite_id, const Json *fields, Json **out);
MUST_USE Error *suite_policy(Call *call, const char *suite_id, Json **out);

MUST_USE Error *suite_export(Call *call, const char *suite_id, Json **out);
/* From the document's keys and a `connection_id`. All or nothing. */
MUST_USE Error *suite_import(Call *call, const Json *document, Json **out);
/* Turns a document's source_connection {name, env} into source_connection_id. */
MUST_USE Error *check_resolve_source(Call *call, Json *check);
