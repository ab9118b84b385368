/* What the discovery tools share. */
#pragma once

#include "project/index.h"
#include "registry/handler.h"

/* The current index. The reply gets a note if some of the project could not be understood. */
MUST_USE Error *discovery_index(Call *call, const ProjectIndex **out);
/* The labels of the first `most` nodes. */
Json *labels_json(JsonDoc *doc, const ProjectNodes *nodes, size_t most);
