#include "artifacts/workspace.h"

#include "artifacts/load.h"
#include "base/clock.h"
#include "base/secret.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"
#include "objects/objects.h"

typedef struct Root {
    Arena arena, failure_arena; /* the first holds the root itself */
    RootView view;              /* holds a reference to its snapshot */
    uint64_t checked_by;
    bool expired;      /* but kept while it is active */
    struct Root *next; /* more recently used */
} Root;

/* Files are read outside the lock. Each operation takes a ticket when it starts, and its result is
 * dropped if one with a later ticket has been applied. */
struct Workspace {
    pthread_mutex_t mutex;
    const char *principal;
    const WorkspaceHooks *hooks;
    Arena target_arena;
    const char *target;
    bool cleared;
    Root *roots;
    uint64_t tickets, rebound_by, cleared_by;
    Workspace *next;
};

static pthread_mutex_t everyone_mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena everyone_arena;
static Map by_principal;
static Workspace *_Atomic everyone;

static int64_t now_ms(void)
{
    return (int64_t)(clock_now() * 1000);
}

static void set_target(Workspace *workspace, const char *target)
{
    arena_release(&workspace->target_arena);
    workspace->target = arena_strdup(&workspace->target_arena, target);
    workspace->cleared = false;
}

static Workspace *find_or_make(const char *principal, const WorkspaceHooks *hooks)
{
    LOCKED(&everyone_mutex);
    Workspace *workspace = map_get(&by_principal, principal);
    if (workspace)
        return workspace;
    workspace = NEW(&everyone_arena, Workspace);
    *workspace = (Workspace){PTHREAD_MUTEX_INITIALIZER, arena_strdup(&everyone_arena, principal),
                             hooks, .next = everyone};
    map_put(&everyone_arena, &by_principal, workspace->principal, workspace);
    everyone = workspace;
    return workspace;
}

Workspace *workspace_of(Arena *arena, const char *principal, const WorkspaceHooks *hooks)
{
    Workspace *workspace = find_or_make(principal, hooks);
    LOCKED(&workspace->mutex);
    if (!workspace->target && !workspace->rebound_by) /* a project may yet be made or mended */
        set_target(workspace, hooks->first_root(arena));
    return workspace;
}

/* The link that points to the root, or else the list's last, which is NULL. */
static Root **link_to(Workspace *workspace, const char *target)
{
    Root **link = &workspace->roots;
    while (*link && !text_is((*link)->view.target, target))
        link = &(*link)->next;
    return link;
}

static bool is_active(const Workspace *workspace, const Root *root)
{
    return text_is(root->view.target, workspace->target);
}

static void drop(Root **link)
{
    Root *root = *link;
    *link = root->next;
    snapshot_release(root->view.snapshot);
    arena_release(&root->failure_arena);
    Arena arena = root->arena;
    arena_release(&arena);
}

static void evict(Workspace *workspace)
{
    int64_t excess = -setting_int("max_cached_targets");
    for (const Root *root = workspace->roots; root; root = root->next)
        excess += !root->expired || is_active(workspace, root);
    for (Root **link = &workspace->roots; *link;) {
        if (!is_active(workspace, *link) && ((*link)->expired || excess-- > 0))
            drop(link);
        else
            link = &(*link)->next;
    }
}

static void expire_idle(Workspace *workspace)
{
    LOCKED(&workspace->mutex);
    int64_t lifetime = setting_int("cache_ttl_ms"), now = now_ms();
    for (Root *root = workspace->roots; root; root = root->next)
        root->expired =
            !setting_int("max_cached_targets") || (lifetime && now - root->view.used_ms > lifetime);
    evict(workspace);
}

static void mark_used(Workspace *workspace, Root *root)
{
    *link_to(workspace, root->view.target) = root->next;
    root->next = NULL;
    *link_to(workspace, NULL) = root;
    root->view.used_ms = now_ms();
    root->expired = false;
}

static RootView view_of(Arena *arena, const Root *root)
{
    RootView view = root->view;
    view.target = arena_strdup(arena, view.target);
    view.failure = arena_strdup(arena, view.failure);
    snapshot_pin(arena, view.snapshot);
    return view;
}

static RootView active_view(Arena *arena, Workspace *workspace)
{
    const Root *root = *link_to(workspace, workspace->target);
    return root ? view_of(arena, root)
                : (RootView){arena_strdup(arena, workspace->target), .stale = workspace->cleared};
}

RootView workspace_status(Arena *arena, Workspace *workspace, RootViews *cached)
{
    LOCKED(&workspace->mutex);
    for (const Root *root = workspace->roots; root; root = root->next)
        if (!is_active(workspace, root))
            PUSH(arena, cached, view_of(arena, root));
    return active_view(arena, workspace);
}

/* One look at a root's files. */
typedef struct {
    const char *target;
    bool binds;
    uint64_t ticket;
    const Snapshot *snapshot;
    Error *error;
    bool changed; /* what is active */
} Check;

static RootView begin(Arena *arena, Workspace *workspace, Check *check)
{
    LOCKED(&workspace->mutex);
    check->ticket = ++workspace->tickets;
    return active_view(arena, workspace);
}

static Root *add_root(Workspace *workspace, const char *target)
{
    Arena arena = {0};
    Root *root = NEW(&arena, Root);
    root->view.target = arena_strdup(&arena, target);
    root->arena = arena;
    return *link_to(workspace, NULL) = root;
}

/* True if the root now has another snapshot, or has become stale or ceased to be. */
static bool record(Workspace *workspace, Root *root, const Check *check)
{
    if (check->ticket < root->checked_by)
        return false;
    bool was_stale = root->view.stale;
    root->checked_by = check->ticket;
    arena_release(&root->failure_arena);
    root->view.stale = check->error != NULL;
    root->view.failure =
        check->error ? arena_strdup(&root->failure_arena,
                                    secret_scrub(&root->failure_arena, check->error->message))
                     : NULL;
    if (check->error || check->snapshot == root->view.snapshot)
        return root->view.stale != was_stale;
    snapshot_release(root->view.snapshot);
    root->view.snapshot = snapshot_retain(check->snapshot);
    root->view.loaded_ms = now_ms();
    mark_used(workspace, root);
    return true;
}

static Error *apply_binding(Arena *arena, Workspace *workspace, Check *check, RootView *out)
{
    Root *root = *link_to(workspace, check->target);
    bool cached = root && !root->expired;
    if (check->error && !cached)
        return check->error;
    if (check->ticket < workspace->rebound_by)
        return fail(arena, ERR_CONFLICT, "a later call changed the target while %s was loading",
                    check->target);
    bool from_cache = cached && (check->error || check->snapshot == root->view.snapshot);
    root = root ? root : add_root(workspace, check->target);
    record(workspace, root, check);
    if (!from_cache)
        root->view.loaded_ms = now_ms();
    mark_used(workspace, root);
    set_target(workspace, check->target);
    workspace->rebound_by = check->ticket;
    check->changed = true;
    *out = view_of(arena, root);
    out->from_cache = from_cache;
    return NULL;
}

static Error *apply_reading(Arena *arena, Workspace *workspace, Check *check, RootView *out)
{
    Root *root = *link_to(workspace, check->target);
    if (!root && check->error)
        return check->error;
    if (!root && (check->ticket < workspace->rebound_by || check->ticket < workspace->cleared_by)) {
        *out = (RootView){check->target, check->snapshot, now_ms(), now_ms()};
        return NULL;
    }
    root = root ? root : add_root(workspace, check->target);
    check->changed = record(workspace, root, check) && is_active(workspace, root);
    *out = view_of(arena, root);
    return NULL;
}

static Error *apply(Arena *arena, Workspace *workspace, Check *check, RootView *out)
{
    LOCKED(&workspace->mutex);
    TRY((check->binds ? apply_binding : apply_reading)(arena, workspace, check, out));
    evict(workspace);
    return NULL;
}

static Error *run_check(Call *call, Workspace *workspace, Check *check, RootView *out)
{
    check->error = snapshot_load(call, check->target, &check->snapshot);
    TRY(call_check_cancelled(call));
    TRY(apply(call->arena, workspace, check, out));
    if (check->changed)
        workspace->hooks->changed(workspace->principal);
    return NULL;
}

Error *workspace_read(Call *call, Workspace *workspace, const char *target, RootView *out)
{
    Check check = {0};
    *out = begin(call->arena, workspace, &check);
    check.target = target ? target : out->target;
    if (!check.target)
        return NULL;
    if (!text_is(check.target, out->target))
        expire_idle(workspace);
    else if (out->snapshot && objects_is_remote(out->target))
        return NULL;
    return run_check(call, workspace, &check, out);
}

Error *workspace_bind(Call *call, Workspace *workspace, const char *target, RootView *out)
{
    Check check = {.target = target, .binds = true};
    expire_idle(workspace);
    begin(call->arena, workspace, &check);
    return run_check(call, workspace, &check, out);
}

static Error *refresh(Call *call, Workspace *workspace, bool only_if_loaded)
{
    Check check = {0};
    RootView view = begin(call->arena, workspace, &check);
    check.target = view.target;
    if (!view.target || (only_if_loaded && !view.snapshot))
        return NULL;
    return run_check(call, workspace, &check, &view);
}

Error *workspace_refresh(Call *call, Workspace *workspace)
{
    return refresh(call, workspace, false);
}

void workspaces_poll(const atomic_bool *cancelled)
{
    for (Workspace *workspace = everyone; workspace; workspace = workspace->next) {
        AUTO(arena_release) Arena arena = {0};
        Call call = call_new(&arena, DOOR_CLI);
        call.cancelled = cancelled;
        Error *error = refresh(&call, workspace, true);
        if (error)
            log_line(LOG_DEBUG, "polling for artifacts: %s", error->message);
    }
}

void workspace_unbind(Workspace *workspace)
{
    {
        LOCKED(&workspace->mutex);
        workspace->rebound_by = ++workspace->tickets;
        set_target(workspace, NULL);
        evict(workspace);
    }
    workspace->hooks->changed(workspace->principal);
}

void workspace_clear(Workspace *workspace)
{
    {
        LOCKED(&workspace->mutex);
        workspace->cleared_by = ++workspace->tickets;
        workspace->cleared = workspace->target != NULL;
        while (workspace->roots)
            drop(&workspace->roots);
    }
    snapshots_forget();
    workspace->hooks->changed(workspace->principal);
}
