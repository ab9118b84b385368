/* Stored results on their way out, masked under the suite's present policy. */
#pragma once

#include "quality/mask.h"

MUST_USE Error *masking_of_suite(Call *call, const char *suite_id, Masking *masking);
/* [{check_id, name, kind, expectation_type, status, metric_value, observed_value, expected_value,
 * sampling, sample_failures, sample_failures_purged_at, duration_ms, redaction, redacted_columns}]
 * in the checks' order; empty unless the run succeeded. No gate is applied. */
MUST_USE Error *run_results(Call *call, const char *run_id, Json **out);
/* The reply of get_run_results: a page of those, with the run. Audits the access. A NULL `run_id`
 * is a suite that has never run. */
MUST_USE Error *run_report(Call *call, const char *suite_id, const char *run_id, Json **out);
