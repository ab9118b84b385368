#include <math.h>

#include "base/clock.h"
#include "quality/dbt_history.h"
#include "quality/scores.h"
#include "registry/handler.h"

static const double DAY = 86400;

Error *tool_get_score_trend(Call *call, Json **out)
{
    TRY(history_catch_up(call));
    double today = floor(clock_now() / DAY) * DAY;
    Json *days = json_put_array(call->doc, *out = json_object(call->doc), "days");
    for (int64_t ago = arg_int(call, "window_days", 0); ago--;) {
        double start = today - (double)ago * DAY;
        Json *score;
        TRY(score_between(call, start, start + DAY, &score));
        json_put_str(call->doc, score, "day", time_iso(call->arena, start));
        json_add(days, score);
    }
    return NULL;
}
