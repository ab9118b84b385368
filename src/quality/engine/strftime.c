/* A strftime format as a regular expression, so that every engine reads it as Python does. */
#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "quality/engine/cell.h"
#include "quality/engine/trial.h"

/* Each real date is in one of these. */
static const struct Calendar {
    const char *days, *months; /* a letter for each month: y if it is included */
    bool leap_only;
} CALENDARS[] = {{"(0?[1-9]|1[0-9]|2[0-8])", "yyyyyyyyyyyy", false},
                 {"(29|30)", "y-yyyyyyyyyy", false},
                 {"31", "y-y-y-yy-y-y", false},
                 {"29", "-y----------", true}};

static const char *const WEEKDAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

static void put_literal(Buf *out, char byte)
{
    if (isalpha((unsigned char)byte))
        buf_printf(out, "[%c%c]", toupper(byte), tolower(byte));
    else if (byte == ' ')
        buf_puts(out, " +");
    else
        buf_printf(out, strchr("\\^$.|?*+()[]{}", byte) ? "\\%c" : "%c", byte);
}

/* Numbers from 1 if there are no names. */
static void put_choice(Buf *out, const char *const *names, const char *included, size_t letters)
{
    char before = '(';
    for (size_t i = 0; included[i]; i++) {
        if (included[i] != 'y')
            continue;
        buf_putc(out, before);
        before = '|';
        if (!names)
            buf_printf(out, i < 9 ? "0?%zu" : "%zu", i + 1);
        for (size_t j = 0; names && j < letters && names[i][j]; j++)
            put_literal(out, names[i][j]);
    }
    buf_putc(out, ')');
}

static const char *fixed_pattern(char directive, const struct Calendar *calendar)
{
    switch (directive) {
    case 'd':
        return calendar->days;
    case 'Y':
        return calendar->leap_only
                   ? "([0-9][0-9](0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
                   : "([1-9][0-9][0-9][0-9]|0[1-9][0-9][0-9]|00[1-9][0-9]|000[1-9])";
    case 'y':
        return calendar->leap_only ? "([02468][048]|[13579][26])" : "[0-9][0-9]";
    case 'H':
        return "([01]?[0-9]|2[0-3])";
    case 'I':
        return "(0?[1-9]|1[0-2])";
    case 'M':
    case 'S':
        return "[0-5]?[0-9]";
    case 'f':
        return "[0-9]{1,6}";
    case 'j':
        return "(0?0?[1-9]|0?[1-9][0-9]|[12][0-9][0-9]|3[0-5][0-9]|36[0-6])";
    case 'p':
        return "[AaPp][Mm]";
    case 'z':
        return "(Z|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])";
    case 'Z':
        return "(UTC|GMT)";
    case '%':
        return "%";
    default:
        return NULL;
    }
}

static bool put_directive(Buf *out, char directive, const struct Calendar *calendar)
{
    const char *fixed = fixed_pattern(directive, calendar);
    size_t letters = islower((unsigned char)directive) ? 3 : SIZE_MAX;
    if (fixed)
        buf_puts(out, fixed);
    else if (directive == 'm' || directive == 'b' || directive == 'B')
        put_choice(out, directive == 'm' ? NULL : MONTH_NAMES, calendar->months, letters);
    else if (directive == 'a' || directive == 'A')
        put_choice(out, WEEKDAYS, "yyyyyyy", letters);
    else
        return false;
    return true;
}

Error *strftime_pattern(Arena *arena, const char *format, const char **out)
{
    Buf pattern = {.arena = arena};
    size_t calendars = strstr(format, "%d") ? COUNT_OF(CALENDARS) : 1;
    for (size_t i = 0; i < calendars; i++) {
        buf_puts(&pattern, i ? "|" : "^(");
        for (const char *at = format; *at; at++)
            if (*at != '%')
                put_literal(&pattern, *at);
            else if (!put_directive(&pattern, *++at, &CALENDARS[i]))
                return hint(fail(arena, ERR_INVALID, "strftime_format cannot use %%%.1s", at),
                            "It can use %Y %y %m %b %B %d %j %a %A %H %I %p %M %S %f %z %Z.");
    }
    buf_puts(&pattern, ")$");
    *out = buf_text(&pattern);
    return NULL;
}
