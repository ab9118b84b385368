/* The result of review_changes for people: at a terminal, or in a pull request. */
#pragma once

#include "base/json.h"

const char *review_report(JsonDoc *doc, const Json *review, bool markdown);
