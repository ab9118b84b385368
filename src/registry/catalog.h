/* What a door offers: the declarations, filtered by the settings and by what was found. */
#pragma once

#include "registry/tool.h"

typedef VEC(Tool) Tools;

typedef struct {
    Tools tools, resources, prompts;
} Catalog;

/* Built on first use, and kept for the life of the process. On HTTP it includes the toolsets that
 * MCP must leave out. */
const Catalog *catalog_of(Door door);
const Tool *tools_find(const Tools *tools, const char *name);

/* Why the settings keep this tool from that door, or NULL. */
MUST_USE Error *catalog_admits(Arena *arena, const Tool *tool, Door door);
MUST_USE Error *catalog_check_settings(Arena *arena);
bool toolset_is_served(const char *name, Door door);

void toolsets_start(Door door);
void toolsets_stop(void);
