/* Stored results on their way out, masked under the suite's present policy. */
#pragma once

#include "quality/mask.h"

MUST_USE Error *masking_of_suite(Call *call, const char *suite_id, Masking *masking);
/* [{check_id, name, kind, expectation_type, status, metric_value, observed_value, expected_value,
 * sampling, sample_failures, sample_failures_purged_at, duration_ms, redaction, redacted_columns}]
 * in the checks' order; empty unless the run succeeded. No gate is applied. */
MUST_USE Error *run_results(Call *call, const char *run_id, Json **out);
/* True if a masked result shows any cell. */
bool result_exposes(const Json *result);
