/* One caller's active root, and the roots that they used before. Any thread may call. */
#pragma once

#include "artifacts/snapshot.h"
#include "base/call.h"

typedef struct Workspace Workspace;

/* A root as a call saw it. Everything in it lives as long as the call. */
typedef struct {
    const char *target;       /* as it was given; NULL if no root is active */
    const Snapshot *snapshot; /* NULL until loaded */
    int64_t loaded_ms, used_ms;
    bool stale;
    const char *failure; /* of the last check */
    bool from_cache;
} RootView;
typedef VEC(RootView) RootViews;

typedef struct {
    const char *(*first_root)(Arena *arena); /* may give NULL */
    void (*changed)(const char *principal);  /* after any change to what is active */
} WorkspaceHooks;

/* Made at the principal's first call, and kept for the life of the process. */
Workspace *workspace_of(Arena *arena, const char *principal, const WorkspaceHooks *hooks);

/* Reads no file. `cached` gets the other roots, least recently used first. */
RootView workspace_status(Arena *arena, Workspace *workspace, RootViews *cached);
/* A root to answer from: `target`, or if that is NULL the active one. It is checked for changes
 * unless it is active, loaded and remote. With no active root the view is empty. */
MUST_USE Error *workspace_read(Call *call, Workspace *workspace, const char *target, RootView *out);
MUST_USE Error *workspace_bind(Call *call, Workspace *workspace, const char *target, RootView *out);
MUST_USE Error *workspace_refresh(Call *call, Workspace *workspace);
void workspace_unbind(Workspace *workspace);
void workspace_clear(Workspace *workspace);

/* Refreshes every active root that is loaded. */
void workspaces_poll(const atomic_bool *cancelled);
