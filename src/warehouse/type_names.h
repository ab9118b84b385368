#pragma once

#include "warehouse/query.h"

/* By the names that engines and their Python drivers give types; sizes in parentheses are ignored.
 */
TypeKind type_kind_named(const char *type);
/* A name for a column whose engine gives none. */
const char *type_name_of_kind(Arena *arena, TypeKind kind);
