/* A dbt command gives each tested resource a run and an alert. A channel gets them as one. */
#include <inttypes.h>

#include "automation/alert.h"
#include "base/text.h"
#include "store/store.h"

#define LISTED "20"
#define MEMBERS " FROM alert WHERE seq IN (SELECT value FROM json_each($1))"

static Json *headline(Call *call, const Json *labels, int64_t *total)
{
    Arena *arena = call->arena;
    Strings counts = {0};
    EACH_ITEM (row, labels) {
        *total += json_int(row, "alerts", 0);
        PUSH(arena, &counts,
             arena_printf(arena, "%" PRId64 " %s", json_int(row, "alerts", 0),
                          text_lower(arena, json_str(row, "label"))));
    }
    const Json *worst = yyjson_mut_arr_get_first((Json *)labels);
    return message_new(call->doc, json_str(worst, "urgency"),
                       arena_printf(arena, "[%s] dbt, %" PRId64 " resources: %s",
                                    json_str(worst, "label"), *total,
                                    text_join(arena, &counts, ", ")));
}

Error *digest_of(Call *call, const char *seqs, Json **message)
{
    Json *labels, *listed;
    TRY(store_rows(call, &labels,
                   "SELECT substr(title, 2, instr(title, ']') - 2) AS label, count(*) AS alerts,"
                   "  message ->> 'urgency' AS urgency" MEMBERS
                   " GROUP BY label ORDER BY max(rank) DESC, label <> 'FAIL', label",
                   seqs));
    TRY(store_rows(
        call, &listed,
        "SELECT title || coalesce('. ' || (message ->> '$.details[0]'), '') AS text" MEMBERS
        " ORDER BY rank DESC, seq LIMIT " LISTED,
        seqs));
    int64_t total = 0;
    *message = headline(call, labels, &total);
    EACH_ITEM (row, listed)
        message_detail(call->doc, *message, json_str(row, "text"));
    int64_t unlisted = total - (int64_t)yyjson_mut_arr_size(listed);
    if (unlisted)
        message_detail(call->doc, *message,
                       arena_printf(call->arena, "And %" PRId64 " more.", unlisted));
    message_link(call->doc, *message, "/quality/incidents");
    return NULL;
}
