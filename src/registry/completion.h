#pragma once

#include "registry/tool.h"

/* The values of a resource's or a prompt's argument that start with what was typed, then those that
 * hold it. Case is ignored. */
MUST_USE Error *completions(Call *call, const Tool *tool, const char *argument, const char *typed,
                            Strings *out);
