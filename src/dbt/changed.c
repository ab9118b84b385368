#include "dbt/changed.h"

#include "artifacts/graph.h"
#include "base/buf.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "store/store.h"

/* A target that is pointed at another database or schema is another place. */
static const char *place_of(Arena *arena, const Project *project, const ProjectTarget *target)
{
    const char *parts[] = {project->dir,
                           target->profile,
                           target->name,
                           target->adapter,
                           target->database,
                           target->schema,
                           target->database_file.path,
                           json_str(target->output, "host"),
                           json_text(arena, json_get(target->output, "port")),
                           json_str(target->output, "account")};
    Buf text = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buf_printf(&text, "%s\n", parts[i] ? parts[i] : "");
    return sha256_hex(arena, text.data, text.length);
}

static bool is_never_built(const ProjectNode *node)
{
    return node->kind == PROJECT_SOURCE || text_is(node->materialized, "ephemeral");
}

/* Sources and ephemeral models have no build of their own, so they count as part of whatever
 * selects from them. */
const char *dbt_built_fingerprint(Arena *arena, const ProjectIndex *index, const ProjectNode *node)
{
    ProjectNodes parts = {0};
    Map seen = {0};
    Buf text = {.arena = arena};
    PUSH(arena, &parts, node);
    for (size_t i = 0; i < parts.count; i++) {
        const ProjectNode *part = parts.items[i];
        buf_puts(&text, project_fingerprint(arena, index, part));
        for (size_t p = 0; p < part->parents.count; p++)
            if (is_never_built(part->parents.items[p]) &&
                map_add(arena, &seen, part->parents.items[p]->id))
                PUSH(arena, &parts, part->parents.items[p]);
    }
    return sha256_hex(arena, text.data, text.length);
}

Error *dbt_read_built(Call *call, const ProjectIndex *index, Map *recorded)
{
    Json *rows = NULL;
    if (index->target && store_exists())
        TRY(store_rows(call, &rows, "SELECT unique_id, fingerprint FROM dbt_built WHERE place = $1",
                       place_of(call->arena, index->project, index->target)));
    EACH_ITEM (row, rows)
        map_put(call->arena, recorded, json_str(row, "unique_id"), json_str(row, "fingerprint"));
    return NULL;
}

/* A command looks at what it can bring up to date. One that builds no tables looks at them all. */
static bool is_considered(const DbtVerb *verb, const ProjectNode *node)
{
    unsigned tables = 1U << PROJECT_MODEL | 1U << PROJECT_SEED | 1U << PROJECT_SNAPSHOT;
    unsigned kinds = verb->builds & tables ? verb->builds : verb->builds | tables;
    return node->enabled && !is_never_built(node) && (kinds & 1U << node->kind);
}

/* dbt's work grows with the number of selectors, so those below another are left out. */
static Strings selectors_of(Arena *arena, const ProjectIndex *index, const Vertices *changed)
{
    const Graph *graph = &index->graph;
    bool *covered = NEW_ARRAY(arena, bool, index->nodes.count);
    Vertices ordered = graph_order(arena, graph, changed), frontier = {0};
    Strings selectors = {0};
    for (size_t i = 0; i < ordered.count; i++) {
        if (covered[ordered.items[i]])
            continue;
        PUSH(arena, &selectors,
             arena_printf(arena, "%s+",
                          dbt_file_selector(arena, index->nodes.items[ordered.items[i]]->path)));
        PUSH(arena, &frontier, ordered.items[i]);
        while (frontier.count) {
            Vertices next = graph_next(graph, frontier.items[--frontier.count], GRAPH_DOWNSTREAM);
            for (size_t n = 0; n < next.count; n++)
                if (!covered[next.items[n]]) {
                    covered[next.items[n]] = true;
                    PUSH(arena, &frontier, next.items[n]);
                }
        }
    }
    return selectors;
}

static Strings intersect(Arena *arena, const Strings *left, const Strings *right)
{
    Strings both = {0};
    for (size_t l = 0; l < left->count; l++)
        for (size_t r = 0; r < right->count; r++)
            PUSH(arena, &both, arena_printf(arena, "%s,%s", left->items[l], right->items[r]));
    return both;
}

Error *dbt_select_changed(Call *call, const DbtCommand *command, DbtSelection *selection)
{
    Arena *arena = call->arena;
    const ProjectIndex *index = command->index;
    Map recorded = {0};
    TRY(dbt_read_built(call, index, &recorded));
    if (!recorded.count)
        return NULL;
    Vertices changed = {0};
    for (size_t i = 0; i < index->nodes.count; i++) {
        const ProjectNode *node = index->nodes.items[i];
        if (is_considered(command->request.verb, node) &&
            !text_is(map_get(&recorded, node->id), dbt_built_fingerprint(arena, index, node)))
            PUSH(arena, &changed, (Vertex)i);
    }
    /* What could not be read may have changed, and dbt will say what is wrong with it. */
    if (!changed.count && index->problems.count)
        return hint(fail(arena, ERR_CONFIG, "cannot tell what has changed: %s: %s",
                         index->problems.items[0].path, index->problems.items[0].message),
                    "Mend that, or select with models instead of changed.");
    selection->is_empty = !changed.count;
    if (changed.count) {
        Strings own = selectors_of(arena, index, &changed);
        selection->words = selection->words.count ? intersect(arena, &selection->words, &own) : own;
    }
    return NULL;
}

Error *dbt_record_built(Call *call, const DbtCommand *command, unsigned kinds, const Json *report)
{
    const Json *results = json_get(report, "nodes");
    if (!kinds || !json_items(results).left)
        return NULL;
    const char *place = place_of(call->arena, command->setup.project, command->setup.target);
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    EACH_ITEM (result, results) {
        const ProjectNode *node = project_node_by_id(command->index, json_str(result, "unique_id"));
        const char *status = json_str(result, "status");
        if (!node || !(kinds & 1U << node->kind))
            continue;
        if (text_is(status, "success") || text_is(status, "pass") || text_is(status, "warn"))
            TRY(store_exec(call, "REPLACE INTO dbt_built VALUES ($1, $2, $3)", place, node->id,
                           dbt_built_fingerprint(call->arena, command->index, node)));
        else /* an empty fingerprint equals none */
            TRY(store_exec(call, "REPLACE INTO dbt_built VALUES ($1, $2, '')", place, node->id));
    }
    return txn_commit(&txn);
}

Error *dbt_forget_lost_database(Call *call, const DbtCommand *command)
{
    const char *file = command->setup.target->database_file.path;
    if (!file || is_file(file) || !store_exists())
        return NULL;
    return store_exec(call, "DELETE FROM dbt_built WHERE place = $1",
                      place_of(call->arena, command->setup.project, command->setup.target));
}
