#include "quality/results.h"

#include "base/text.h"
#include "store/store.h"

Error *run_results(Call *call, const char *run_id, Json **out)
{
    Json *run = NULL;
    TRY(store_row(call, &run,
                  "SELECT seq, suite_id FROM run WHERE id = $1 AND status = 'succeeded'", run_id));
    Masking masking;
    TRY(masking_of_suite(call, json_str(run, "suite_id"), &masking));
    TRY(store_rows_with(
        call, out, run,
        "SELECT c.id AS check_id, v.name, c.kind, v.expectation_type, status, metric_value,"
        "  observed_value AS [observed_value:json], expected_value AS [expected_value:json],"
        "  sampling AS [sampling:json], sample_failures AS [sample_failures:json],"
        "  sample_failures_purged_at, duration_ms, v.config AS [config:json]"
        " FROM result JOIN dq_check c ON c.seq = result.check_seq"
        " JOIN check_version v ON (v.check_seq, v.version_no) = (c.seq, result.version_no)"
        " WHERE run_seq = $seq ORDER BY result.check_seq"));
    EACH_ITEM (result, *out)
        mask_result(call->doc, &masking, yyjson_mut_obj_remove_key(result, "config"), result);
    return NULL;
}

bool result_exposes(const Json *result)
{
    const char *redaction = json_str(result, "redaction");
    return redaction && !text_is(redaction, "full");
}
