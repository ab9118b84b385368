/* A driver written in Go reads the environment that the process started with, not `environ`. */
#pragma once

#include <stdbool.h>

/* Puts the constant NAME=value there, before such a driver is loaded. False if there is no room:
 * that array cannot grow, so the entry takes the place of one that no driver reads. */
bool first_environment_put(const char *entry);
