/* An operation of any kind, and the one way into its handler. */
#pragma once

#include "registry/declared.h"

/* Immutable, so threads share it. */
typedef struct Tool {
    const char *name;
    const Toolset *toolset; /* NULL for a command */
    Handler *run;
    const Json *declaration;
    const Json *input;     /* its input schema */
    const Json *cli_input; /* the same with the command line's own options */
    bool read_only;
} Tool;

Tool tool_declared(JsonDoc *doc, const Declared *declared);

/* Checks the arguments (NULL for none) and binds them and the tool to the call. */
MUST_USE Error *tool_bind(Call *call, const Tool *tool, Json *arguments);
/* Checks the gate, runs the bound tool and checks its result. */
MUST_USE Error *tool_call(Call *call, Json **out);
/* Adds the call's notes to its result, for readers who see no text. */
void tool_result_annotate(Call *call, Json *result);

/* What a model or a person reads, in the toolset's format and with no secret. */
const char *tool_error_text(Call *call, const Error *error);
