#include "base/setting.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static Setting *declared(const char *name)
{
    for (Setting *entry = settings; entry->name; entry++)
        if (text_is(entry->name, name))
            return entry;
    bug("the setting %s is not declared", name);
}

static bool is_set(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value && value[strspn(value, " \t")];
}

static const char *origin_of(const Setting *entry)
{
    return entry->given               ? entry->flag
           : is_set(entry->preferred) ? entry->preferred
           : is_set(entry->variable)  ? entry->variable
                                      : NULL;
}

static const char *value_of(const Setting *entry)
{
    if (entry->given)
        return entry->given;
    const char *variable = origin_of(entry);
    return variable ? getenv(variable) : entry->fallback;
}

/* 1, 0, or -1 for neither. */
static int truth_of(const char *value)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is_nocase(value, words[i]))
            return (int)(i % 2);
    return -1;
}

const char *setting(const char *name)
{
    return value_of(declared(name));
}

const char *setting_origin(const char *name)
{
    return origin_of(declared(name));
}

int64_t setting_int(const char *name)
{
    const char *value = setting(name);
    int64_t number = 0;
    return value && text_to_int(value, &number) ? number : 0;
}

bool setting_bool(const char *name)
{
    return truth_of(setting(name)) == 1;
}

Strings setting_list(Arena *arena, const char *name)
{
    const char *value = setting(name);
    Strings parts = text_split(arena, value ? value : "", ","), items = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const char *item = text_trim(arena, parts.items[i]);
        if (*item) /* as a path, a blank would be the working folder */
            PUSH(arena, &items, item);
    }
    return items;
}

void setting_give(const char *name, const char *value)
{
    declared(name)->given = value;
}

Error *settings_check(Arena *arena)
{
    for (const Setting *entry = settings; entry->name; entry++) {
        const char *value = value_of(entry), *wanted = NULL;
        int64_t number;
        if (value && entry->type == SETTING_INTEGER && (!text_to_int(value, &number) || number < 0))
            wanted = "a whole number, 0 or more";
        if (value && entry->type == SETTING_BOOLEAN && truth_of(value) < 0)
            wanted = "true or false";
        if (wanted)
            return fail(arena, ERR_CONFIG, "%s must be %s, not \"%s\"", origin_of(entry), wanted,
                        value);
    }
    return NULL;
}
