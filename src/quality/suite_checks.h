/* Stored checks and their versions. */
#pragma once

#include "quality/engine/engine.h"

/* A row of dq_check as the tools give it. */
#define CHECK_COLUMNS                                                                              \
    "id, name, kind, expectation_type, dimension, source_connection_id, config AS [config:json],"  \
    " warn_threshold, fail_threshold, critical_threshold,"                                         \
    " iif(alert_snoozed_until > @now, alert_snoozed_until, NULL) AS alert_snoozed_until,"          \
    " enabled AS [enabled:bool], version_no, dbt_id"

/* Where a check will run. `spec` and `columns` may be NULL. */
typedef struct {
    Origin origin;
    const Json *spec;
    const TableColumns *columns;
} CheckSetting;

/* Looks at the suite's target, so call it outside any transaction. */
MUST_USE Error *check_setting_of(Call *call, const char *suite_id, CheckSetting *out);
/* Validates a definition, and fills in its name, kind, config and dimension. Warnings become
 * notes. */
MUST_USE Error *check_prepare(Call *call, const CheckSetting *setting, Json *definition);

/* ERR_NOT_FOUND if the suite has no such check, or it has been deleted. */
MUST_USE Error *check_load(Call *call, const char *suite_id, const char *check_id, Json **out);
/* Of a prepared definition. Call inside a transaction. */
MUST_USE Error *check_insert(Call *call, const char *suite_id, const Json *definition, Json **out);
MUST_USE Error *check_has_room(Call *call, const char *suite_id, size_t more);
/* Applies `changes`, nulls too, validates the outcome, and adds a version if it differs. */
MUST_USE Error *check_change(Call *call, const char *suite_id, const char *check_id,
                             const Json *changes, const char *action, Json **out);
/* Keeps the check's present definition as its version. */
MUST_USE Error *check_keep_version(Call *call, const char *check_id);
/* Its results stay in past runs. Call inside a transaction. */
MUST_USE Error *check_archive(Call *call, const char *suite_id, const char *check_id);
