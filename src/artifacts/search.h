/* Finding nodes by words of their names, paths and tags. */
#pragma once

#include "artifacts/snapshot.h"

typedef struct {
    Strings terms;
    const char *types, *tags; /* comma lists: any of, ignoring case */
    const char *package, *path;
} SearchQuery;

typedef struct {
    Vertices found;    /* best first, then in id order */
    Strings corrected; /* the terms that found them, if those given found nothing */
} SearchMatches;

const struct SearchIndex *search_index_build(Arena *arena, const Snapshot *snapshot);
/* Splits at white space. `type:`, `package:`, `tag:` and `path:` start filters. */
SearchQuery search_parse(Arena *arena, const char *text);
/* If nothing matches, tries again with misspelt terms mended. */
SearchMatches search_nodes(Arena *arena, const Snapshot *snapshot, const SearchQuery *query);
/* Ids that a caller may have meant by one that is unknown. */
Strings search_near_ids(Arena *arena, const Snapshot *snapshot, const char *id, size_t most);
