#include "app/help.h"

#include <ctype.h>
#include <string.h>

#include "app/command_line.h"
#include "base/buf.h"
#include "base/setting.h"
#include "base/text.h"

enum { LINE_WIDTH = 100, TEXT_COLUMN = 34 };

static void write_wrapped(Buf *out, const char *text, int margin)
{
    Strings words = text_split(out->arena, text, " \n");
    size_t column = (size_t)margin;
    for (size_t i = 0; i < words.count; i++) {
        size_t length = strlen(words.items[i]);
        bool wraps = i && column + 1 + length > LINE_WIDTH;
        buf_printf(out, "%s%*s%s", wraps ? "\n" : "", wraps ? margin : i > 0, "", words.items[i]);
        column = (wraps ? (size_t)margin : column + (i > 0)) + length;
    }
    buf_putc(out, '\n');
}

static void write_entry(Buf *out, const char *term, const char *text)
{
    if (strlen(term) + 4 > TEXT_COLUMN)
        buf_printf(out, "  %s\n%*s", term, TEXT_COLUMN, "");
    else
        buf_printf(out, "  %-*s", TEXT_COLUMN - 2, term);
    write_wrapped(out, text, TEXT_COLUMN);
}

static void write_operations(Buf *out, JsonDoc *doc, const Declared *table, const Toolset *toolset)
{
    for (const Declared *declared = table; declared->name; declared++) {
        if (declared->toolset != toolset)
            continue;
        const char *text = json_str(tool_declared(doc, declared).declaration, "description");
        const char *stop = strstr(text, ". ");
        write_entry(out, declared->name,
                    stop ? arena_strndup(out->arena, text, (size_t)(stop - text) + 1) : text);
    }
}

const char *program_help(JsonDoc *doc)
{
    Buf out = {.arena = json_arena(doc)};
    buf_puts(&out, "plumbline works on a dbt project, for you and for an AI assistant.\n\n"
                   "Usage: plumbline COMMAND_OR_TOOL [--argument VALUE]... [--json]\n"
                   "       plumbline COMMAND_OR_TOOL --help\n\nCommands\n");
    write_operations(&out, doc, declared_commands, NULL);
    for (const Toolset *toolset = toolsets; toolset->name; toolset++) {
        buf_printf(&out, "\nTools: %s\n", toolset->name);
        write_operations(&out, doc, declared_tools, toolset);
    }
    buf_puts(&out, "\nFlags\n");
    write_entry(&out, "--json", "Print the result as JSON.");
    write_entry(&out, "-V, --version", "Print the version.");
    for (const Setting *entry = settings; entry->name; entry++)
        if (entry->flag)
            write_entry(&out,
                        arena_printf(out.arena, "%s%s", entry->flag,
                                     entry->type == SETTING_BOOLEAN ? "" : " VALUE"),
                        entry->description);
    return buf_text(&out);
}

static const char *placeholder(Arena *arena, const char *name)
{
    char *upper = arena_strdup(arena, flag_of(arena, name) + 2);
    for (char *at = upper; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return upper;
}

static void write_argument(Buf *out, const char *name, const Json *schema, bool required)
{
    Arena *arena = out->arena;
    const char *type = json_str(schema, "type"), *description = json_str(schema, "description");
    Strings choices = json_strings(arena, json_get(schema, "enum"));
    Buf text = {.arena = arena};
    buf_puts(&text, description ? description : "");
    if (choices.count)
        buf_printf(&text, " One of: %s.", text_join(arena, &choices, ", "));
    if (json_get(schema, "default"))
        buf_printf(&text, " Default: %s.", json_text(arena, json_get(schema, "default")));
    if (text_is(type, "array"))
        buf_puts(&text, " Repeat the flag, or give a JSON list.");
    buf_puts(&text, required ? " Required." : "");
    const char *value = text_is(type, "boolean")                              ? ""
                        : text_is(type, "object")                             ? " JSON"
                        : text_is(type, "integer") || text_is(type, "number") ? " NUMBER"
                                                                              : " VALUE";
    write_entry(out, arena_printf(arena, "%s%s", flag_of(arena, name), value), buf_text(&text));
}

const char *operation_help(Arena *arena, const Tool *tool)
{
    Buf out = {.arena = arena};
    Strings required = json_strings(arena, json_get(tool->input, "required"));
    Strings positional =
        json_strings(arena, json_get(json_get(tool->declaration, "cli"), "positional"));
    buf_printf(&out, "Usage: plumbline %s", tool->name);
    for (size_t i = 0; i < positional.count; i++)
        buf_printf(&out, strings_have(&required, positional.items[i]) ? " %s" : " [%s]",
                   placeholder(arena, positional.items[i]));
    buf_puts(&out, " [flags]\n\n");
    write_wrapped(&out, json_str(tool->declaration, "description"), 0);
    buf_putc(&out, '\n');
    EACH_MEMBER (name, schema, json_get(tool->cli_input, "properties"))
        write_argument(&out, name, schema, strings_have(&required, name));
    buf_puts(&out, "\n`plumbline --help` lists the flags that every command takes.\n");
    return buf_text(&out);
}
