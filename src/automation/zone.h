/* IANA time zones, read from the system's files (RFC 8536). The C library can do this only through
 * the TZ variable, which all threads share. */
#pragma once

#include "base/error.h"

typedef struct Zone Zone;

/* A stretch of time with one offset from UTC: start <= time < end. */
typedef struct {
    int64_t start, end, offset;
} ZoneSpan;

MUST_USE Error *zone_load(Arena *arena, const char *name, const Zone **out);
ZoneSpan zone_span(const Zone *zone, int64_t time);

/* Midnight of that day in epoch seconds. Months count from 1, and days may run over. */
int64_t day_start(int year, int month, int day);
