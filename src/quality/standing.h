/* What the store knows of a dbt resource's quality now. */
#pragma once

#include "base/call.h"

/* On the project's default target, and from the suites that the caller can see:
 *
 *   checks[{check_id, suite_id, name, expectation_type, dbt_id, status, at, latest_run_status}]
 *   incidents[], the unresolved ones, as list_incidents gives them
 *   restricted_suite_count
 *
 * `status` is the check's latest, null if it never ran. `dbt_id` is set for dbt's own tests and
 * freshness, whose latest status outlasts later invocations that left them out. Call
 * history_catch_up() once beforehand. Without a store the lists are empty. */
MUST_USE Error *resource_standing(Call *call, const char *dbt_id, Json **out);
/* {dbt_id: status} for each resource with a check whose latest status is warn, fail, critical or
 * error: the worst of them. */
MUST_USE Error *resources_in_trouble(Call *call, Json **out);
