/* Lineage knows names, but not types, functions or the rules of GROUP BY. A local database can
 * judge those for nothing; a warehouse elsewhere is not asked, since that may cost money. */
#include <string.h>

#include "analysis/review_finder.h"
#include "analysis/runnable.h"
#include "base/file.h"
#include "base/text.h"
#include "project/warehouse.h"
#include "quality/mask.h"
#include "warehouse/query.h"

/* Each query holds the affected models above its own, so their number bounds the work twice. */
enum { MOST_BOUND = 40 };

static bool is_at_stake(const Change *change)
{
    return change->after && change->after->project->kind == PROJECT_MODEL &&
           (change->edited || change_affects(change));
}

/* Sets `*refusal` if the engine was asked and said no. */
static Error *bind_model(Call *call, Connection *connection, const Unbuilt *side,
                         const LineageNode *node, const char **refusal)
{
    Arena *arena = call->arena;
    Strings ctes = {0};
    const char *name = NULL;
    TRY(unbuilt_ctes(call, side, node->project, &ctes, &name));
    Json *row;
    Error *error =
        query_row(connection,
                  SQL(arena, "DESCRIBE WITH {} SELECT * FROM {}",
                      sql_trusted(arena, text_join(arena, &ctes, ",\n")), sql_trusted(arena, name)),
                  &row);
    if (error && error->code == ERR_FAILED)
        *refusal = mask_message(
            arena, arena_strndup(arena, error->message, strcspn(error->message, "\n")));
    return error;
}

/* A missing table, column or function may be one that the build itself would bring. */
static bool is_certain(const char *refusal)
{
    return (strstr(refusal, "Binder Error") || strstr(refusal, "Parser Error")) &&
           !strstr(refusal, "not found") && !strstr(refusal, "does not have") &&
           !strstr(refusal, "does not exist") && !strstr(refusal, "before it is defined");
}

static bool has_refused_parent(const Review *review, const LineageNode *node, const Map *refused)
{
    for (size_t i = 0; i < node->parents.count; i++) {
        const Change *parent = map_get(&review->by_id, node->parents.items[i]->id);
        if (parent && (parent->broken || map_get(refused, node->parents.items[i]->id)))
            return true;
    }
    return false;
}

/* Gives false if the engine does not accept the model, or cannot be asked. */
static bool judge(Finder *finder, Connection *connection, const Unbuilt *was, const Unbuilt *now)
{
    Call *call = finder->review->call;
    Change *change = finder->change;
    const char *refusal = NULL, *earlier = NULL;
    change->accepted = !bind_model(call, connection, now, change->after, &refusal);
    finder->review->accepted += change->accepted;
    if (!refusal ||
        (change->before && bind_model(call, connection, was, change->before, &earlier) &&
         (!earlier || !is_certain(refusal) || is_certain(earlier))))
        return change->accepted;
    if (is_certain(refusal))
        report_in_sql(finder, 0, NULL, refusal);
    else if (!strstr(refusal, "Table with name"))
        review_add_unresolved(
            finder->review, change->after->label,
            arena_printf(finder->arena, "on the tables as they are built: %s", refusal));
    return false;
}

Error *review_ask_engine(Review *review)
{
    Call *call = review->call;
    const ProjectTarget *target = review->index->target;
    ProjectNodes before = {0}, after = {0};
    VEC(Change *) changes = {0};
    for (size_t i = 0; i < review->changes.count && changes.count < MOST_BOUND; i++) {
        Change *change = review->changes.items[i];
        bool is_seed = change_node(change)->project->kind == PROJECT_SEED;
        bool is_reshaped = is_seed && change->added.count + change->removed.count;
        if (is_at_stake(change))
            PUSH(call->arena, &changes, change);
        if (change->before && (is_at_stake(change) || is_reshaped))
            PUSH(call->arena, &before, change->before->project);
        if (change->after && (is_at_stake(change) || is_reshaped))
            PUSH(call->arena, &after, change->after->project);
    }
    AUTO(connection_close) Connection *connection = NULL;
    if (!changes.count || !target || !target->database_file.path ||
        !is_file(target->database_file.path) || project_connect(call, NULL, &connection))
        return call_check_cancelled(call);
    Unbuilt was = {review->base.index, .prefix = "plumbline_before_", .without_dbt = true},
            now = {review->index, .prefix = "plumbline_after_", .without_dbt = true};
    TRY(unbuilt_compile(call, &was, &before));
    TRY(unbuilt_compile(call, &now, &after));
    Map refused = {0};
    for (size_t i = 0; i < changes.count && !call_cancelled(call); i++) {
        Finder finder = {review, changes.items[i], call->arena};
        const LineageNode *node = finder.change->after;
        if (finder.change->broken || has_refused_parent(review, node, &refused) ||
            !judge(&finder, connection, &was, &now))
            map_add(call->arena, &refused, node->id);
    }
    return call_check_cancelled(call);
}
