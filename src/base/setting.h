/* Flags and variables. A folder declares its own in settings.json, from which parsing, help and
 * the manual come. A flag beats its variable, which beats the default; a blank variable is unset.
 * Values are checked at start-up and never change after it. */
#pragma once

#include "base/error.h"

typedef enum { SETTING_STRING, SETTING_INTEGER, SETTING_BOOLEAN, SETTING_LIST } SettingType;

typedef struct {
    const char *name;
    const char *flag, *preferred, *variable, *fallback; /* the first that is set counts */
    const char *description;
    SettingType type;
    const char *given; /* by its flag */
} Setting;

extern Setting settings[]; /* the last has a NULL name */

/* An undeclared name is a bug. */
const char *setting(const char *name); /* NULL if unset */
/* The flag or variable that set it; NULL if none did. */
const char *setting_origin(const char *name);
int64_t setting_int(const char *name); /* 0 if unset */
bool setting_bool(const char *name);
Strings setting_list(Arena *arena, const char *name);

/* For start-up only. The value must last as long as the process. */
void setting_give(const char *name, const char *value);
MUST_USE Error *settings_check(Arena *arena);
