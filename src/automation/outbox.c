/* Sends what alert.c has queued: at least once, and in order for each subject and channel. */
#include <math.h>

#include "automation/alert.h"
#include "base/clock.h"
#include "base/http.h"
#include "base/secret.h"
#include "store/store.h"

enum { FIRST_WAIT = 2, LONGEST_WAIT = 900, LONGEST_ASKED_WAIT = 3600, GIVE_UP_AFTER = 86400 };

#define SENDABLE                                                                                   \
    "SELECT alert_seq FROM delivery d WHERE status = 'pending' AND channel = $1"                   \
    " AND coalesce(next_attempt_at, '') <= @now"                                                   \
    " AND (process IS NULL OR process = @process OR NOT process_alive(process))"                   \
    " AND NOT EXISTS (SELECT 1 FROM delivery WHERE status = 'pending' AND channel = $1"            \
    "                 AND subject = d.subject AND alert_seq < d.alert_seq)"                        \
    " ORDER BY attempts, alert_seq LIMIT 1"

/* One thread of a process serves a channel, so a claim of this process's own is a stale one. */
static Error *claim(Call *call, const Channel *channel, Json **delivery)
{
    TRY(store_row(call, delivery, SENDABLE, channel->name)); /* idling takes no write lock */
    if (!*delivery)
        return NULL;
    return store_row(call, delivery,
                     "UPDATE delivery SET process = @process, attempts = attempts + 1,"
                     "  first_attempt_at = coalesce(first_attempt_at, @now)"
                     " WHERE channel = $1 AND alert_seq = (" SENDABLE ")"
                     " RETURNING alert_seq, channel, subject, attempts, first_attempt_at",
                     channel->name);
}

static Error *record_failure(Call *call, Json *delivery, const Error *error, double asked_wait)
{
    double first = 0, now = clock_now();
    time_parse(json_str(delivery, "first_attempt_at"), &first);
    bool final = error->code == ERR_FAILED || now - first > GIVE_UP_AFTER;
    double wait = fmax(fmin(asked_wait, LONGEST_ASKED_WAIT),
                       back_off((int)json_int(delivery, "attempts", 1), FIRST_WAIT, LONGEST_WAIT));
    json_put_str(call->doc, delivery, "status", final ? "failed" : "pending");
    json_put_str(call->doc, delivery, "next", final ? NULL : time_iso(call->arena, now + wait));
    json_put_str(call->doc, delivery, "error", secret_scrub(call->arena, error->message));
    log_line(LOG_WARNING, "an alert did not reach %s%s: %s", json_str(delivery, "channel"),
             final ? "" : " yet", error->message);
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_exec_with(
        call, delivery,
        "UPDATE delivery SET process = NULL, status = $status, next_attempt_at = $next,"
        "  error = $error WHERE alert_seq = $alert_seq AND channel = $channel"));
    if (final)
        TRY(store_exec_with(
            call, delivery,
            "UPDATE told SET rank = 0 WHERE subject = $subject AND channel = $channel"));
    return txn_commit(&txn);
}

Error *outbox_send_next(Call *call, const Channel *channel, bool *busy)
{
    Json *delivery, *alert;
    TRY(claim(call, channel, &delivery));
    if (!delivery)
        return NULL;
    *busy = true;
    TRY(store_row_with(
        call, &alert, delivery,
        "SELECT id, suite_id, message AS [message:json] FROM alert WHERE seq = $alert_seq"));
    if (!alert) /* its suite was deleted just now */
        return NULL;
    Sending sending = {json_str(alert, "id"), json_str(alert, "suite_id"),
                       json_get(alert, "message")};
    Error *error = channel_send(call, channel, &sending);
    if (error)
        return error->code == ERR_CANCELLED
                   ? error
                   : record_failure(call, delivery, error, sending.retry_after);
    return store_exec_with(call, delivery,
                           "UPDATE delivery SET process = NULL, status = 'sent', sent_at = @now,"
                           "  next_attempt_at = NULL, error = NULL"
                           " WHERE alert_seq = $alert_seq AND channel = $channel");
}
