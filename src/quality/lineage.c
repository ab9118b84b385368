#include "quality/lineage.h"

#include "quality/assets.h"
#include "quality/connections.h"
#include "store/store.h"

typedef struct {
    Call *call;
    const Snapshot *snapshot;
    const char *connection_id;
    const char **asset_ids; /* by vertex; NULL for what is no relation */
    size_t *reached_from;   /* by vertex: 1 + the child whose walk last came here */
} Refresh;

/* An ephemeral model is no table, so its parents stand in for it. */
static Error *add_edges_into(Refresh *refresh, Vertex child)
{
    Vertices pending = {0};
    PUSH(refresh->call->arena, &pending, child);
    while (pending.count) {
        Vertices parents =
            graph_next(&refresh->snapshot->graph, pending.items[--pending.count], GRAPH_UPSTREAM);
        for (size_t i = 0; i < parents.count; i++) {
            Vertex parent = parents.items[i];
            if (refresh->reached_from[parent] == child + 1)
                continue;
            refresh->reached_from[parent] = child + 1;
            if (refresh->asset_ids[parent])
                TRY(store_exec(
                    refresh->call,
                    "INSERT OR IGNORE INTO lineage_edge SELECT $1, $2, $3 WHERE $1 <> $2",
                    refresh->asset_ids[parent], refresh->asset_ids[child], refresh->connection_id));
            else if (node_is_refable(refresh->snapshot->nodes.items[parent]))
                PUSH(refresh->call->arena, &pending, parent);
        }
    }
    return NULL;
}

static Error *replace_edges(Call *call, const char *connection_id, const char *namespace,
                            const Snapshot *snapshot)
{
    size_t count = snapshot->nodes.count;
    Refresh refresh = {call, snapshot, connection_id, NEW_ARRAY(call->arena, const char *, count),
                       NEW_ARRAY(call->arena, size_t, count)};
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_exec(call, "DELETE FROM lineage_edge WHERE connection_id = $1", connection_id));
    for (size_t i = 0; i < count; i++)
        if (node_is_relation(snapshot->nodes.items[i]))
            TRY(asset_of_node(call, connection_id, namespace, snapshot->nodes.items[i],
                              &refresh.asset_ids[i]));
    for (Vertex child = 0; child < count; child++)
        if (refresh.asset_ids[child])
            TRY(add_edges_into(&refresh, child));
    return txn_commit(&txn);
}

Error *asset_lineage_refresh(Call *call, const char *connection_id, const Snapshot *snapshot)
{
    return replace_edges(call, connection_id,
                         arena_printf(call->arena, DBT_NAMESPACE "%s", connection_id), snapshot);
}

Error *asset_lineage_refresh_local(Call *call, const char *namespace, const Snapshot *snapshot)
{
    return replace_edges(call, LOCAL_CONNECTION_ID, namespace, snapshot);
}

#define WALK(name, from, to)                                                                       \
    name " (id, depth) AS (SELECT $1, 0 UNION SELECT e." to ", depth + 1"                          \
         " FROM " name " JOIN lineage_edge e ON e." from " = " name ".id WHERE depth < 10)"
#define UP WALK("up", "downstream_id", "upstream_id")
#define DOWN WALK("down", "upstream_id", "downstream_id")
#define NODES_OF(walk)                                                                             \
    " SELECT id, namespace, name, env,"                                                            \
    "  EXISTS (SELECT 1 FROM suite WHERE asset_id = asset.id) AS [is_monitored:bool],"             \
    "  min(depth) AS depth FROM " walk " CROSS JOIN asset USING (id) WHERE id <> $1"               \
    " GROUP BY id ORDER BY depth, namespace, name"

Error *asset_relatives(Call *call, const char *asset_id, GraphDirection direction, Json **out)
{
    return direction == GRAPH_UPSTREAM
               ? store_rows(call, out, "WITH RECURSIVE " UP NODES_OF("up"), asset_id)
               : store_rows(call, out, "WITH RECURSIVE " DOWN NODES_OF("down"), asset_id);
}

static Error *lineage_doubts(Call *call, const char *asset_id, Json **out)
{
    Json *row = NULL;
    TRY(store_row(
        call, &row,
        "SELECT json_group_array(doubt) AS [doubts:json] FROM ("
        " SELECT 'Polling of the dbt connection ' || name || ' (' || env || ') is failing, so its"
        " lineage may be missing or old.' AS doubt FROM connection"
        "  WHERE type = 'dbt' AND consecutive_poll_failures > 0"
        " UNION ALL SELECT 'The project''s dbt artifacts could not be read, so its lineage may be"
        " missing or old.' FROM progress WHERE name = 'artifacts unreadable' AND value = 'yes'"
        " UNION ALL SELECT 'No dbt manifest names this asset, so its lineage is unknown.'"
        "  FROM asset WHERE id = $1 AND dbt_id IS NULL)",
        asset_id));
    *out = json_copy(call->doc, json_get(row, "doubts"));
    return NULL;
}

Error *asset_lineage(Call *call, const char *asset_id, Json **out)
{
    Json *upstream = NULL, *downstream = NULL, *edges = NULL, *doubts = NULL;
    TRY(asset_relatives(call, asset_id, GRAPH_UPSTREAM, &upstream));
    TRY(asset_relatives(call, asset_id, GRAPH_DOWNSTREAM, &downstream));
    TRY(store_rows(call, &edges,
                   "WITH RECURSIVE " UP ", " DOWN " SELECT source, target, NULL AS columns FROM ("
                   "  SELECT upstream_id AS source, downstream_id AS target, depth FROM up"
                   "   JOIN lineage_edge ON downstream_id = id WHERE depth < 10"
                   "  UNION ALL SELECT upstream_id, downstream_id, depth FROM down"
                   "   JOIN lineage_edge ON upstream_id = id WHERE depth < 10)"
                   " GROUP BY source, target ORDER BY min(depth), source, target",
                   asset_id));
    TRY(lineage_doubts(call, asset_id, &doubts));
    *out = json_object(call->doc);
    json_put(call->doc, *out, "upstream", upstream);
    json_put(call->doc, *out, "downstream", downstream);
    json_put(call->doc, *out, "edges", edges);
    json_put(call->doc, *out, "qualified_by", doubts);
    return NULL;
}
