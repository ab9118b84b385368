/* Whether one table can be trusted, and if not, where the trouble starts. */
#pragma once

#include "base/call.h"
#include "project/index.h"

/* The result of model_health without its `downstream`. */
MUST_USE Error *model_health(Call *call, const ProjectIndex *index, const ProjectNode *node,
                             Json **out);
/* Adds the verdict of each node, gathering the evidence once. */
MUST_USE Error *health_verdicts(Call *call, const ProjectIndex *index, const ProjectNodes *nodes,
                                Strings *out);
