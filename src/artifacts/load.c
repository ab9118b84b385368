#include "artifacts/load.h"

#include <inttypes.h>
#include <math.h>

#include "artifacts/parse.h"
#include "artifacts/run.h"
#include "artifacts/search.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"

enum { KEPT_FOLDERS = 3 };

static const char WRITE_A_MANIFEST[] =
    "Run `dbt parse` or `dbt build`, or name the folder that holds manifest.json.";

static const char *const FILE_NAMES[ARTIFACT_KINDS] = {"manifest.json", "run_results.json",
                                                       "catalog.json", "sources.json"};

typedef struct Owner {
    Snapshot snapshot;            /* first, so that a snapshot's address is its owner's */
    Arena arenas[ARTIFACT_KINDS]; /* the first holds the owner itself */
    size_t references;
    enum { LOADING, SHARED, UNSHARED } state;
    struct Owner *next;
} Owner;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t load_ended = PTHREAD_COND_INITIALIZER;
static Owner *alive;
static const Snapshot *kept[KEPT_FOLDERS]; /* the most recently used first */

const Snapshot *snapshot_retain(const Snapshot *snapshot)
{
    LOCKED(&mutex);
    if (snapshot)
        ((Owner *)snapshot)->references++;
    return snapshot;
}

static bool drop_last_reference(Owner *owner)
{
    LOCKED(&mutex);
    if (--owner->references)
        return false;
    Owner **link = &alive;
    while (*link != owner)
        link = &(*link)->next;
    *link = owner->next;
    return true;
}

void snapshot_release(const Snapshot *snapshot)
{
    Owner *owner = (Owner *)snapshot;
    if (!owner || !drop_last_reference(owner))
        return;
    for (size_t i = ARTIFACT_KINDS; i--;) {
        Arena arena = owner->arenas[i];
        arena_release(&arena);
    }
}

static void release_deferred(void *snapshot)
{
    snapshot_release(snapshot);
}

void snapshot_pin(Arena *arena, const Snapshot *snapshot)
{
    arena_defer(arena, release_deferred, (void *)snapshot_retain(snapshot));
}

typedef struct {
    const ObjectRoot *root;
    bool shares; /* it is read with the process's own access */
    const Object *files[ARTIFACT_KINDS];
    const char *token;
} Listing;

static bool holds_file(Call *call, const char *location, const char *folder, const char *ending)
{
    ObjectRoot *root;
    Objects files = {0};
    if (objects_open(call->arena, arena_printf(call->arena, "%s/%s", location, folder), NULL,
                     &root) ||
        objects_list(call, root, false, &files))
        return false;
    for (size_t i = 0; i < files.count; i++)
        if (text_ends(files.items[i].name, ending))
            return true;
    return false;
}

static Error *no_manifest(Call *call, const Listing *listing)
{
    const char *location = objects_location(listing->root);
    Error *error = fail(call->arena, ERR_NOT_FOUND, "%s has no manifest.json", location);
    if (!listing->shares) /* looking around would use the process's access, not the root's */
        return error;
    if (holds_file(call, location, "target", "manifest.json"))
        return hint(error, arena_printf(call->arena, "There is one in %s/target.", location));
    if (holds_file(call, location, "", "manifest.json.gz"))
        return hint(error, "Unpack manifest.json.gz.");
    if (holds_file(call, location, "info_schema/v1", ".parquet") ||
        holds_file(call, location, "index", ".parquet"))
        return hint(fail(call->arena, ERR_NOT_FOUND,
                         "%s has Parquet artifacts, which are not read, but no manifest.json",
                         location),
                    "Run dbt without --no-write-json.");
    return hint(error, WRITE_A_MANIFEST);
}

static Error *list_root(Call *call, Listing *listing)
{
    Objects found = {0};
    Error *error = objects_find(call, listing->root, FILE_NAMES, ARTIFACT_KINDS, &found);
    if (error)
        return error->code == ERR_NOT_FOUND && !error->hint ? hint(error, WRITE_A_MANIFEST) : error;
    Buf token = {.arena = call->arena};
    for (size_t i = 0; i < found.count; i++) {
        const Object *file = &found.items[i];
        for (size_t kind = 0; kind < ARTIFACT_KINDS; kind++)
            if (text_is(file->name, FILE_NAMES[kind]))
                listing->files[kind] = file;
        buf_printf(&token, "%s%s:%" PRId64 ":%s:%s", i ? "|" : "", file->name, file->updated_ms,
                   file->etag, file->generation);
    }
    listing->token = buf_text(&token);
    return listing->files[ARTIFACT_MANIFEST] ? NULL : no_manifest(call, listing);
}

typedef struct {
    const Listing *listing;
    FileParse files[ARTIFACT_KINDS];
    Error *errors[ARTIFACT_KINDS];
    bool retry; /* a file that counts as absent might be readable next time */
} Load;

static void read_files(Call *call, Owner *owner, Load *load)
{
    ObjectRead reads[ARTIFACT_KINDS];
    size_t count = 0;
    for (size_t kind = 0; kind < ARTIFACT_KINDS; kind++)
        if (load->listing->files[kind])
            reads[count++] = (ObjectRead){load->listing->files[kind], &owner->arenas[kind]};
    objects_read(call, load->listing->root, reads, count);
    for (size_t i = 0; i < count; i++) {
        ArtifactKind kind = (ArtifactKind)(reads[i].into - owner->arenas);
        load->errors[kind] = reads[i].error;
        load->retry |= reads[i].error && !reads[i].object->path;
        if (!reads[i].error)
            load->files[kind] = (FileParse){
                &owner->snapshot, kind, reads[i].into, {reads[i].bytes, reads[i].length}};
    }
}

static void parse_one(void *context, size_t kind, size_t worker)
{
    static Error *(*const PARSERS[ARTIFACT_KINDS])(FileParse *) = {
        parse_manifest, parse_run_results, parse_catalog, parse_sources};
    (void)worker;
    Load *load = context;
    FileParse *file = &load->files[kind];
    Error *error = file->snapshot ? PARSERS[kind](file) : NULL;
    if (error && json_mend_surrogates((char *)file->text.text, file->text.length))
        error = PARSERS[kind](file);
    if (error) {
        error->message = arena_printf(file->arena, "cannot read %s: %s",
                                      load->listing->files[kind]->location, error->message);
        load->errors[kind] = error;
    }
}

/* The catalog and the sources only add detail, so a snapshot can do without a broken one. */
static Error *judge_files(Call *call, Owner *owner, const Load *load)
{
    TRY(call_check_cancelled(call));
    for (size_t kind = 0; kind < ARTIFACT_KINDS; kind++) {
        const Error *error = load->errors[kind];
        if (error && (kind <= ARTIFACT_RUN_RESULTS || error->code == ERR_CONFLICT))
            return error_copy(call->arena, error);
        if (error)
            owner->snapshot.files[kind] =
                (ArtifactInfo){.problem = arena_strdup(owner->arenas, error->message)};
    }
    return NULL;
}

static void phase_done(Call *call, const Owner *owner, double percent, const char *phase,
                       double *since)
{
    double now = clock_steady();
    call_progress(call, percent, 100, phase);
    if (setting_bool("artifacts_debug"))
        log_line(LOG_WARNING, "%s: %s in %.1f ms", owner->snapshot.location, phase,
                 (now - *since) * 1000);
    *since = now;
}

static Error *fill(Call *call, Owner *owner, Load *load)
{
    Snapshot *snapshot = &owner->snapshot;
    double since = clock_steady();
    read_files(call, owner, load);
    phase_done(call, owner, 50, "files read", &since);
    parallel_for(ARTIFACT_KINDS, parse_one, load);
    TRY(judge_files(call, owner, load));
    phase_done(call, owner, 90, "files parsed", &since);
    parse_join(snapshot, &load->files[ARTIFACT_CATALOG]);
    snapshot->digest = run_digest_build(owner->arenas, snapshot);
    snapshot->search = search_index_build(owner->arenas, snapshot);
    phase_done(call, owner, 95, "indexes built", &since);
    return NULL;
}

static Owner *owner_of(const Listing *listing)
{
    for (Owner *owner = listing->shares ? alive : NULL; owner; owner = owner->next)
        if (owner->state != UNSHARED && text_is(owner->snapshot.version_token, listing->token) &&
            text_is(owner->snapshot.location, objects_location(listing->root)))
            return owner;
    return NULL;
}

static Owner *owner_new(const Listing *listing)
{
    Arena arena = {0};
    Owner *owner = NEW(&arena, Owner);
    owner->snapshot.location = arena_strdup(&arena, objects_location(listing->root));
    owner->snapshot.version_token = arena_strdup(&arena, listing->token);
    owner->snapshot.elapsed_seconds = NAN;
    owner->arenas[0] = arena;
    owner->next = alive;
    return alive = owner;
}

/* Gives the living snapshot of these files, waiting if another thread is loading it, or else an
 * empty one that this thread must fill. */
static Error *claim(Call *call, const Listing *listing, Owner **out, bool *empty)
{
    LOCKED(&mutex);
    while ((*out = owner_of(listing)) && (*out)->state == LOADING) {
        TRY(call_check_cancelled(call));
        cond_wait_for(&load_ended, &mutex, 0.1);
    }
    *empty = !*out;
    if (*empty)
        *out = owner_new(listing);
    (*out)->references++;
    return NULL;
}

static void publish(Owner *owner, bool shared)
{
    LOCKED(&mutex);
    owner->state = shared ? SHARED : UNSHARED;
    pthread_cond_broadcast(&load_ended);
}

static Error *load_once(Call *call, Listing listing, const Snapshot **out)
{
    Owner *owner;
    bool empty;
    TRY(list_root(call, &listing));
    TRY(claim(call, &listing, &owner, &empty));
    if (empty) {
        Load load = {&listing};
        Error *error = fill(call, owner, &load);
        publish(owner, listing.shares && !error && !load.retry);
        if (error) {
            snapshot_release(&owner->snapshot);
            return error;
        }
    }
    arena_defer(call->arena, release_deferred, owner);
    *out = &owner->snapshot;
    return NULL;
}

static Error *load_root(Call *call, Listing listing, const Snapshot **out)
{
    Error *error = load_once(call, listing, out);
    /* A writer overtook the listing. */
    return error && error->code == ERR_CONFLICT ? load_once(call, listing, out) : error;
}

Error *snapshot_load(Call *call, const char *root, const Snapshot **out)
{
    ObjectRoot *opened;
    TRY(objects_open(call->arena, root, NULL, &opened));
    return load_root(call, (Listing){opened, .shares = true}, out);
}

Error *snapshot_load_from(Call *call, const ObjectRoot *root, const Snapshot **out)
{
    return load_root(call, (Listing){root, .shares = false}, out);
}

/* Moves the snapshot to the front, and gives the one whose place it took. */
static const Snapshot *keep(const Snapshot *snapshot)
{
    LOCKED(&mutex);
    const Snapshot *moving = snapshot;
    for (size_t i = 0; i < KEPT_FOLDERS && moving; i++) {
        const Snapshot *displaced = kept[i];
        kept[i] = moving;
        moving = displaced;
        if (moving && text_is(moving->location, snapshot->location))
            break;
    }
    return moving;
}

Error *snapshot_current(Arena *arena, const char *folder, const Snapshot **out)
{
    Call call = call_new(arena, DOOR_CLI);
    TRY(snapshot_load(&call, folder, out));
    snapshot_release(keep(snapshot_retain(*out)));
    return NULL;
}

static const Snapshot *take_kept(size_t place)
{
    LOCKED(&mutex);
    const Snapshot *snapshot = kept[place];
    kept[place] = NULL;
    return snapshot;
}

void snapshots_forget(void)
{
    for (size_t i = 0; i < KEPT_FOLDERS; i++)
        snapshot_release(take_kept(i));
}
