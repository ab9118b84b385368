/* The process's log, on stderr, with secrets starred out. */
#pragma once

#include "base/arena.h"

/* MCP's levels, in rising order. */
typedef enum {
    LOG_DEBUG,
    LOG_INFO,
    LOG_NOTICE,
    LOG_WARNING,
    LOG_ERROR,
    LOG_CRITICAL,
    LOG_ALERT,
    LOG_EMERGENCY,
    LOG_LEVELS
} LogLevel;

const char *log_level_name(LogLevel level);
/* Call before any thread starts. The default is warnings and worse, as plain lines. */
void log_configure(LogLevel least, bool as_json);
PRINTF(2, 3) void log_line(LogLevel level, const char *format, ...);
