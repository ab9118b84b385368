/* What the command line prints for this toolset. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

/* On the command line, shows only these columns, which are separated by spaces. */
void display_rows(Call *call, const Json *rows, const char *columns, const char *if_empty);

typedef struct {
    const Snapshot *snapshot;
    const DbtNode *start;
    GraphDirection direction;
    GraphWalk walk;
} Lineage;

/* `format` is tree, mermaid or dot. Nodes of the `hidden` types, which have no children of their
 * own or no parents, are left out. */
const char *lineage_drawing(Arena *arena, const Lineage *lineage, const char *format,
                            const Strings *hidden);
