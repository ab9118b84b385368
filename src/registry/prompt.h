#pragma once

#include "registry/tool.h"

/* The text of the prompt that is bound to the call, with its arguments filled in. */
const char *prompt_text(Call *call);
