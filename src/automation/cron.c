#include "automation/cron.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "automation/zone.h"
#include "base/text.h"

enum { MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS, FIELDS };
enum { MINUTE = 60, HOUR = 3600, DAY = 86400, EVERY_HOUR = (1 << 24) - 1, LAST = 0 };
/* The rarest day, a fifth Monday of February, can be 40 years away. */
static const int64_t HORIZON = INT64_C(41) * 366 * DAY;

typedef struct {
    const char *what;
    int least, most;
    const char *names; /* three letters each, from `least` on */
} Field;

static const Field fields[FIELDS] = {
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day of the month", 1, 31},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

/* Sets of values, as bits. Bit LAST of a set of days or weeks is the month's last. */
typedef struct {
    uint64_t values[FIELDS];
    bool any[FIELDS];
    uint64_t workday_nearest; /* 15W */
    uint64_t weeks_of[7];     /* fri#2 */
} Cron;

static uint64_t bit(int number)
{
    return UINT64_C(1) << number;
}

static bool take(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static bool take_number(const char **at, int least, int most, int *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    long value = strtol(*at, (char **)at, 10);
    *number = (int)value;
    return value >= least && value <= most;
}

static bool take_value(const char **at, const Field *field, int *value)
{
    for (const char *name = field->names; name && *name; name += 3)
        if (strncmp(*at, name, 3) == 0) {
            *value = field->least + (int)(name - field->names) / 3;
            *at += 3;
            return true;
        }
    return take_number(at, field->least, field->most, value);
}

/* L, LW and 15W. */
static bool read_special_day(const char *at, Cron *cron)
{
    int day = LAST;
    if (!take(&at, 'l') && !take_value(&at, &fields[DAYS], &day))
        return false;
    if (text_is(at, "w"))
        cron->workday_nearest |= bit(day);
    else if (!*at)
        cron->values[DAYS] |= bit(day);
    else
        return false;
    return true;
}

/* fri#2, and the last Friday as 5L or L5. */
static bool read_special_weekday(const char *at, Cron *cron)
{
    int weekday, week = LAST;
    bool last_first = take(&at, 'l');
    if (!take_value(&at, &fields[WEEKDAYS], &weekday) ||
        !(last_first || take(&at, 'l') || (take(&at, '#') && take_number(&at, 1, 5, &week))) || *at)
        return false;
    cron->weeks_of[weekday % 7] |= bit(week);
    return true;
}

static bool read_range(const char *at, int index, Cron *cron)
{
    const Field *field = &fields[index];
    int top = index == WEEKDAYS ? 6 : field->most, size = top - field->least + 1;
    int from = field->least, to = top, step = 1;
    bool star = take(&at, '*') || ((index == DAYS || index == WEEKDAYS) && take(&at, '?'));
    if (!star && !take_value(&at, field, &from))
        return false;
    if (!star && take(&at, '-')) {
        if (!take_value(&at, field, &to))
            return false;
    } else if (!star && *at != '/') {
        to = from;
    }
    if ((take(&at, '/') && !take_number(&at, 1, size, &step)) || *at)
        return false;
    for (int value = from; value <= (to < from ? to + size : to); value += step)
        cron->values[index] |= bit(field->least + (value - field->least) % size);
    cron->any[index] |= star && step == 1;
    return true;
}

static Error *invalid(Error *error)
{
    return labelled(hint(error,
                         "Give five fields: minute, hour, day of the month, month and day of "
                         "the week. \"30 6 * * mon-fri\" is 06:30 on weekdays."),
                    "invalid_cron");
}

static Error *parse(Arena *arena, const char *line, Cron *cron)
{
    Strings words = text_split(arena, text_lower(arena, line), " \t\r\n");
    if (words.count != FIELDS)
        return invalid(fail(arena, ERR_INVALID, "the cron line \"%s\" has %zu field%s, not 5", line,
                            words.count, words.count == 1 ? "" : "s"));
    for (int index = 0; index < FIELDS; index++)
        for (char *rest = arena_strdup(arena, words.items[index]), *item;
             (item = strsep(&rest, ","));)
            if (!read_range(item, index, cron) &&
                !(index == DAYS && read_special_day(item, cron)) &&
                !(index == WEEKDAYS && read_special_weekday(item, cron)))
                return invalid(fail(arena, ERR_INVALID,
                                    "\"%s\" in the cron line is no %s (%d to %d)", item,
                                    fields[index].what, fields[index].least, fields[index].most));
    return NULL;
}

/* The Monday to Friday nearest to a day, without leaving the month. */
static int workday_near(int day, const struct tm *date, int last)
{
    int weekday = (date->tm_wday + 35 + day - date->tm_mday) % 7;
    if (weekday == 6)
        return day == 1 ? 3 : day - 1;
    if (weekday == 0)
        return day == last ? day - 2 : day + 1;
    return day;
}

static bool day_matches(const Cron *cron, const struct tm *date, int last)
{
    int day = date->tm_mday;
    bool of_month = cron->values[DAYS] & (bit(day) | (day == last ? bit(LAST) : 0));
    for (int named = 0; cron->workday_nearest && named <= last; named++)
        of_month |= (cron->workday_nearest & bit(named)) &&
                    workday_near(named == LAST ? last : named, date, last) == day;
    bool of_week =
        (cron->values[WEEKDAYS] & bit(date->tm_wday)) ||
        (cron->weeks_of[date->tm_wday] & (bit((day + 6) / 7) | (day + 7 > last ? bit(LAST) : 0)));
    return cron->any[DAYS] || cron->any[WEEKDAYS] ? of_month && of_week : of_month || of_week;
}

/* The first match from `wall` on, on a clock that never changes; -1 if there is none. */
static int64_t next_on_wall(const Cron *cron, int64_t wall)
{
    for (int64_t day = wall - wall % DAY; day < wall + HORIZON; day += DAY) {
        struct tm date;
        gmtime_r(&(time_t){day}, &date);
        int64_t last_day = day_start(date.tm_year + 1900, date.tm_mon + 2, 0);
        if (!(cron->values[MONTHS] & bit(date.tm_mon + 1)))
            day = last_day;
        else if (day_matches(cron, &date, date.tm_mday + (int)((last_day - day) / DAY)))
            for (int second = 0; second < DAY; second += MINUTE)
                if (day + second >= wall && (cron->values[HOURS] & bit(second / HOUR)) &&
                    (cron->values[MINUTES] & bit(second % HOUR / MINUTE)))
                    return day + second;
    }
    return -1;
}

Error *cron_next(Arena *arena, const char *line, const char *zone_name, int64_t after,
                 int64_t *next)
{
    Cron cron = {0};
    const Zone *zone;
    TRY(parse(arena, line, &cron));
    TRY(zone_load(arena, zone_name, &zone));
    for (int64_t from = after + 1;;) {
        ZoneSpan span = zone_span(zone, from);
        int64_t jump = span.offset - zone_span(zone, span.start - 1).offset;
        int64_t first_wall = from + span.offset;
        if (jump > 0 && from == span.start)
            first_wall -= jump; /* the times that were skipped */
        if (jump < 0 && cron.values[HOURS] != EVERY_HOUR && from < span.start - jump)
            first_wall = span.start - jump + span.offset; /* past those that come again */
        int64_t wall = next_on_wall(&cron, first_wall);
        if (wall < 0)
            return invalid(fail(arena, ERR_INVALID, "the cron line \"%s\" never occurs", line));
        *next = wall - span.offset < from ? from : wall - span.offset;
        if (*next < span.end)
            return NULL;
        from = span.end;
    }
}
