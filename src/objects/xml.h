/* Picks elements out of the plain XML that storage services write: no element is nested in one of
 * its own name, and only the root has attributes. */
#pragma once

#include "base/http.h"

/* The content of the next such element, moving `*at` past it; NULL if there is none. */
const char *xml_next(Arena *arena, const char **at, const char *name);
/* The text of the first such element, with its entities decoded; NULL if there is none. */
const char *xml_text(Arena *arena, const char *xml, const char *name);
/* From the code and the first line of the message in an error document. */
MUST_USE Error *xml_refusal(Arena *arena, const HttpResponse *response);
