/* The file's syntax is that of python-dotenv, which dbt uses. */
#include "project/dotenv.h"

#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/first.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"
#include "project/files.h"
#include "project/installation.h"

static const char BLANK[] = " \t\f\v", SPACE[] = " \t\f\v\r\n";

static struct {
    pthread_mutex_t mutex;
    Arena memory;
    Map values;
    uint64_t signature;
} the = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static const char *take_until(Arena *arena, const char **at, const char *ends)
{
    const char *start = *at;
    *at += strcspn(start, ends);
    return arena_strndup(arena, start, (size_t)(*at - start));
}

/* NULL if the quote is never closed. */
static const char *take_quoted(Arena *arena, const char **at)
{
    static const char NAMES[] = "\\'\"abfnrtv", MEANINGS[] = "\\'\"\a\b\f\n\r\t\v";
    Buf value = {.arena = arena};
    char quote = **at;
    const char *next = *at + 1;
    for (; *next && *next != quote; next++) {
        if (*next == '\\' && next[1]) {
            const char *known = memchr(NAMES, *++next, quote == '"' ? sizeof NAMES - 1 : 2);
            buf_printf(&value, "%s%c", known ? "" : "\\", known ? MEANINGS[known - NAMES] : *next);
        } else
            buf_putc(&value, *next);
    }
    if (!*next)
        return NULL;
    *at = next + 1;
    return buf_text(&value);
}

/* From just after the equals sign. A # starts a comment only after a blank. */
static const char *take_value(Arena *arena, const char **at)
{
    *at += strspn(*at, BLANK);
    if (**at == '\'' || **at == '"')
        return take_quoted(arena, at);
    const char *start = *at;
    while (**at && **at != '\n' && !(**at == '#' && strchr(BLANK, (*at)[-1])))
        ++*at;
    return text_trim(arena, arena_strndup(arena, start, (size_t)(*at - start)));
}

/* ${NAME} and ${NAME:-default} */
static const char *expanded(Arena *arena, const Map *earlier, const char *value)
{
    Buf text = {.arena = arena};
    for (const char *start; (start = strstr(value, "${"));) {
        const char *at = start + 2, *name = take_until(arena, &at, "}:");
        const char *otherwise = text_starts(at, ":-") ? take_until(arena, &at, "}") + 2 : "";
        buf_add(&text, value, (size_t)((*at == '}' ? start : at) - value));
        if (*at == '}')
            buf_puts(&text, FIRST_OF(getenv(name), map_get(earlier, name), otherwise));
        value = at + (*at == '}');
    }
    buf_puts(&text, value);
    return buf_text(&text);
}

/* A line that does not parse is passed over, as dbt does. */
static void read_bindings(Arena *arena, const char *at, Map *values)
{
    at += text_starts(at, "\xEF\xBB\xBF") ? 3 : 0;
    at = text_replace(arena, text_replace(arena, at, "\r\n", "\n"), "\r", "\n");
    for (; *(at += strspn(at, SPACE)); at += strcspn(at, "\n")) {
        if (text_starts(at, "export") && strspn(at + strlen("export"), BLANK))
            at += strlen("export") + strspn(at + strlen("export"), BLANK);
        const char *name =
            *at == '\'' ? take_quoted(arena, &at) : take_until(arena, &at, "=# \t\n");
        at += strspn(at, BLANK);
        if (!name || !*name)
            continue;
        const char *value = NULL;
        if (*at == '=' && (at++, !(value = take_value(arena, &at))))
            continue;
        at += strspn(at, BLANK);
        if (!*at || *at == '\n' || *at == '#')
            map_put(arena, values, name, value ? expanded(arena, values, value) : NULL);
    }
}

static const char *text_for_dbt(Arena *arena, const char *project_dir)
{
    const char *folder = project_dir, *off = getenv("PYTHON_DOTENV_DISABLED");
    while (folder && !is_file(path_join(arena, folder, ".env")))
        folder = folder_above(arena, folder);
    Strings yes = text_split(arena, "1 true t yes y", " ");
    if (!folder || (off && strings_have(&yes, text_lower(arena, off))))
        return "";
    const char *version = project_dbt_version(arena, project_dir);
    char *text = NULL;
    return version && strverscmp(version, "1.12") >= 0 &&
                   !file_read(arena, path_join(arena, folder, ".env"), &text, NULL)
               ? text
               : "";
}

void dotenv_refresh(Arena *arena, const char *project_dir)
{
    const char *text = text_for_dbt(arena, project_dir);
    uint64_t signature = signature_add(0, text, strlen(text));
    LOCKED(&the.mutex);
    if (signature == the.signature)
        return;
    arena_release(&the.memory);
    the.values = (Map){0};
    the.signature = signature;
    read_bindings(&the.memory, text, &the.values);
}

const char *dotenv_variable(Arena *arena, const char *name)
{
    const char *own = getenv(name);
    if (own)
        return own;
    LOCKED(&the.mutex);
    return arena_strdup(arena, map_get(&the.values, name));
}

FoundPath dotenv_setting(Arena *arena, const char *name)
{
    if (setting(name))
        return (FoundPath){setting(name), setting_origin(name)};
    const Setting *declared = settings;
    while (!text_is(declared->name, name))
        declared++;
    const char *variables[] = {declared->preferred, declared->variable};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = variables[i] ? dotenv_variable(arena, variables[i]) : NULL;
        if (value && *text_trim(arena, value))
            return (FoundPath){value, arena_printf(arena, "%s in .env", variables[i])};
    }
    return (FoundPath){0};
}

uint64_t dotenv_signature(void)
{
    LOCKED(&the.mutex);
    return the.signature;
}
