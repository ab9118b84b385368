/* A call's progress on one line of stderr, if that is a terminal. */
#pragma once

#include "base/call.h"

Listener progress_bar(void);
void progress_bar_clear(void);
