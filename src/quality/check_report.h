/* The results of checks that were run on request: for programs, for people and for CI. */
#pragma once

#include "quality/engine/engine.h"
#include "quality/mask.h"

/* How many checks have each of the six statuses. */
Json *report_counts(JsonDoc *doc, const Check *checks, size_t count);
/* Each check's name and type, with its masked result and its warnings. */
Json *report_entries(Call *call, const Masking *masking, const Check *checks, size_t count);

/* These take {counts, read?, checks: entries, suggested?}. */
const char *report_text(Arena *arena, const Json *report);
const char *report_junit(Arena *arena, const char *suite, const Json *report);
