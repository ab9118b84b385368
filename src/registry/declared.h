/* The tables that scripts/embed.py makes from the declarations. Each ends with a NULL name. */
#pragma once

#include "base/call.h"

typedef Error *Handler(Call *call, Json **out);

typedef struct {
    const char *name, *description;
    const char *switch_setting; /* or NULL */
    bool on_mcp, on_http, json_errors;
    bool (*available)(Arena *arena);
    void (*start)(Door door);
    void (*stop)(void);
} Toolset;

typedef struct {
    const char *name;
    const Toolset *toolset; /* NULL for a command */
    const char *json;
    Handler *run; /* NULL for a prompt */
} Declared;

typedef struct {
    const char *name;
    Error *(*candidates)(Call *call, Strings *out);
} Completer;

extern const Toolset toolsets[];
extern const Declared declared_tools[], declared_commands[], declared_resources[],
    declared_prompts[];
extern const Completer completers[];
