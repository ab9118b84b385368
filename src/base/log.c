#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/secret.h"

static LogLevel threshold = LOG_WARNING;
static bool structured;

const char *log_level_name(LogLevel level)
{
    static const char *const names[] = {"debug", "info",     "notice", "warning",
                                        "error", "critical", "alert",  "emergency"};
    return names[level];
}

void log_configure(LogLevel least, bool as_json)
{
    threshold = least;
    structured = as_json;
}

void log_line(LogLevel level, const char *format, ...)
{
    if (level < threshold)
        return;
    AUTO(arena_release) Arena arena = {0};
    va_list values;
    va_start(values, format);
    const char *message = secret_scrub(&arena, arena_vprintf(&arena, format, values));
    va_end(values);
    if (!structured) {
        fprintf(stderr, "plumbline: %s: %s\n", log_level_name(level), message);
        return;
    }
    JsonDoc *doc = json_doc(&arena);
    Json *line = json_object(doc);
    json_put_str(doc, line, "time", time_iso(&arena, clock_now()));
    json_put_str(doc, line, "level", log_level_name(level));
    json_put_str(doc, line, "message", message);
    fprintf(stderr, "%s\n", json_text(&arena, line));
}
