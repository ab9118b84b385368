/* Which lineage a call reads. */
#pragma once

#include "analysis/lineage.h"

/* The project's files, unless the call or the caller has chosen other artifacts. */
MUST_USE Error *active_lineage(Call *call, Lineage **out);
