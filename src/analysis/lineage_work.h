/* What the files of lineage share. */
#pragma once

#include "analysis/lineage.h"
#include "base/thread.h"
#include "project/render.h"

/* A node's SQL. It lives in the cache, where its address is its identity. */
typedef struct NodeText {
    Rendered full;                  /* as in a full refresh */
    Rendered incremental;           /* `sql` is NULL unless later runs take another branch */
    const struct NodeText *earlier; /* of the same node */
} NodeText;

struct NodeWork {
    Vertex vertex;
    bool resolved;
    const char *adapter;
    const char *compiled_key; /* in the cache, of what dbt makes of it */
    const NodeText *text;
    const char *problem; /* why there is no text, if there should be one */
    SqlTable table;      /* as its readers see it */
    const char *shape;   /* the same address for as long as `table` is the same */
};

struct Lineage {
    Call *call;
    Arena *arena;
    LineageSources sources;
    const char *adapter;
    LineageNodes vertices, ordered;
    Graph graph;
    Map by_id;
    struct LineageCache *cache;
    Map macros; /* by id: whether the manifest has the macro as it is now */
};

/* lineage_cache.c: what outlives a call. Hold the lock to use a cache's arena or map. */
typedef struct LineageCache {
    Arena arena;
    Map entries;
    size_t users;
} LineageCache;

extern pthread_mutex_t lineage_cache_lock;
NEVER_NULL LineageCache *lineage_cache(Arena *user); /* lasts as long as that arena */
void *cache_get(const LineageCache *cache, const char *key);
void cache_put(LineageCache *cache, const char *key, const void *value);

/* lineage_graph.c */
LineageNodes lineage_reach(Lineage *lineage, const LineageNodes *nodes, GraphDirection direction);
NEVER_NULL LineageNode *lineage_outside_table(Lineage *lineage, const char *name);

/* lineage_text.c */
bool node_has_query(const LineageNode *node);
bool manifest_has_file(Lineage *lineage, const LineageNode *node);  /* as it is now */
const char *node_source(Lineage *lineage, const LineageNode *node); /* with its Jinja; or NULL */
MUST_USE Error *gather_texts(Lineage *lineage, const LineageNodes *nodes);

/* lineage_tables.c */
const char *stand_in_relation(void *lineage, const ProjectNode *node); /* for RenderOptions */
NEVER_NULL LineageNode *table_named(Lineage *lineage, LineageNode *reader, const Strings *name);
void add_stored_columns(Lineage *lineage, LineageNode *node); /* of a seed or a source */
void add_columns_beyond_sql(Lineage *lineage, LineageNode *node);
