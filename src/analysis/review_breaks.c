/* What worked at the base, and now will not. */
#include <string.h>

#include "analysis/review.h"
#include "base/file.h"
#include "base/first.h"
#include "base/text.h"
#include "base/word.h"

typedef struct {
    Review *review;
    Change *change;
    Arena *arena;
    Map reported; /* by file, line and subject */
} Finder;

static const char *place_key(Arena *arena, const char *file, int line, const char *subject)
{
    return text_lower(arena, arena_printf(arena, "%s:%d:%s", file, line, subject));
}

static void report(Finder *finder, const ProjectNode *node, const char *file, int line,
                   const char *column, const char *reason)
{
    JsonDoc *doc = finder->review->call->doc;
    const char *key = place_key(finder->arena, file, line, FIRST_OF(column, reason));
    if (!map_add(finder->arena, &finder->reported, key))
        return;
    Json *entry = json_add_object(doc, finder->review->breaking);
    json_put_str(doc, entry, "model", node->label);
    json_put_str(doc, entry, "column", column);
    json_put_str(doc, entry, "file", file);
    json_put(doc, entry, "line", line ? yyjson_mut_sint(doc, line) : NULL);
    json_put_str(doc, entry, "reason", reason);
}

static void report_in_sql(Finder *finder, int line, const char *column, const char *reason)
{
    finder->change->broken = true;
    report(finder, finder->change->after->project, finder->change->after->file, line, column,
           reason);
}

/* The reason, if the node has lost that column; else NULL. */
static const char *loss_of(const Finder *finder, const char *id, const char *column)
{
    const Change *change = map_get(&finder->review->by_id, id);
    for (size_t i = 0; change && change->after && i < change->removed.count; i++)
        if (text_is_nocase(change->removed.items[i], column))
            return arena_printf(finder->arena, "%s no longer has the column %s",
                                change->after->label, change->removed.items[i]);
    return NULL;
}

static void find_lost_refs(Finder *finder)
{
    const ProjectNode *node = finder->change->after->project;
    const ProjectNode *was = finder->change->before ? finder->change->before->project : NULL;
    for (size_t i = 0; i < node->refs.count; i++) {
        const ProjectRef *ref = &node->refs.items[i];
        bool is_news = !ref->node;
        for (size_t j = 0; was && j < was->refs.count; j++)
            is_news &= was->refs.items[j].node || !text_is(was->refs.items[j].name, ref->name);
        if (is_news)
            report_in_sql(finder, ref->line, NULL,
                          arena_printf(finder->arena, "it reads %s, which is missing or disabled",
                                       ref->name));
    }
}

static bool was_faulty(const LineageNode *before, const LineageFault *fault)
{
    for (size_t i = 0; before && i < before->faults.count; i++) {
        const LineageFault *old = &before->faults.items[i];
        if (fault->column ? text_is_nocase(old->column, fault->column)
                          : text_is(old->message, fault->message))
            return true;
    }
    return false;
}

static void find_new_faults(Finder *finder)
{
    const LineageNode *node = finder->change->after;
    for (size_t i = 0; i < node->faults.count; i++) {
        const LineageFault *fault = &node->faults.items[i];
        const char *loss = NULL;
        for (size_t j = 0; !loss && j < fault->searched.count; j++)
            loss = loss_of(finder, fault->searched.items[j]->id, fault->column);
        if (loss || !was_faulty(finder->change->before, fault))
            report_in_sql(finder, fault->line, fault->column, FIRST_OF(loss, fault->message));
    }
}

/* On that line (0: any), the node names such a column, and no table is known to have it. */
static bool reads_unknown_column(const LineageNode *node, const char *column, int line)
{
    for (size_t i = 0; i < node->uses.count; i++) {
        const LineageInput *use = &node->uses.items[i];
        if ((!line || use->line == line) && text_is_nocase(use->column, column) &&
            !lineage_column(use->node, column))
            return true;
    }
    return false;
}

/* Beside a table of unknown columns a lost name is no fault, but the base shows whose it was. */
static void find_lost_uses(Finder *finder)
{
    const LineageNode *before = finder->change->before, *after = finder->change->after;
    bool same_file = before && text_is(before->project->text, after->project->text);
    for (size_t i = 0; before && i < before->uses.count; i++) {
        const LineageInput *use = &before->uses.items[i];
        const char *loss = loss_of(finder, use->node->id, use->column);
        if (!loss || !reads_unknown_column(after, use->column, same_file ? use->line : 0))
            continue;
        if (same_file)
            report_in_sql(finder, use->line, use->column, loss);
        else if (map_add(finder->arena, &finder->reported, loss))
            review_add_unresolved(
                finder->review, after->label,
                arena_printf(finder->arena, "%s, and it still uses that name", loss));
    }
}

/* The first line that has `name: <word>` for each of the words in turn, or 0. */
static int line_of_entry(const char *yaml, const char *const *words, size_t count)
{
    const char *at = yaml;
    for (size_t i = 0; i < count; i++) {
        for (;; at++) {
            at = strstr(at, "name:");
            if (!at)
                return 0;
            const char *value = at + strlen("name:");
            value += strspn(value, " \"'");
            size_t length = strlen(words[i]);
            if (!strncasecmp(value, words[i], length) && !word_holds(value[length]))
                break;
        }
        at++;
    }
    int line = 1;
    for (const char *letter = yaml; letter < at; letter++)
        line += *letter == '\n';
    return line;
}

static void report_in_yaml(Finder *finder, const ProjectNode *node, const char *entry,
                           const char *column, const char *reason)
{
    const char *file = FIRST_OF(node->properties_path, node->path);
    const char *words[] = {node->name, entry};
    char *yaml = "";
    Error *unread =
        file_read(finder->arena,
                  path_join(finder->arena, finder->review->index->project->dir, file), &yaml, NULL);
    report(finder, node, file, unread ? 0 : line_of_entry(yaml, words, entry ? 2 : 1), column,
           reason);
}

static void find_in_test(Finder *finder, const ProjectTest *test)
{
    const char *id = finder->change->after->id;
    Strings columns =
        json_strings(finder->arena, json_get(test->arguments, "combination_of_columns"));
    if (test->column)
        PUSH(finder->arena, &columns, test->column);
    for (size_t i = 0; i < columns.count; i++) {
        const char *loss = loss_of(finder, id, columns.items[i]);
        if (loss)
            report_in_yaml(finder, finder->change->after->project, test->column, columns.items[i],
                           arena_printf(finder->arena, "the test %s fails: %s", test->name, loss));
    }
}

/* A relationships test of any node may point at this one. */
static void find_in_relationships(Finder *finder)
{
    const ProjectIndex *index = finder->review->index;
    const LineageNode *target = finder->change->after;
    for (size_t i = 0; i < index->nodes.count; i++) {
        const ProjectNode *node = index->nodes.items[i];
        for (size_t j = 0; node->enabled && j < node->tests.count; j++) {
            const ProjectTest *test = &node->tests.items[j];
            const char *to = json_str(test->arguments, "to");
            const char *field = json_str(test->arguments, "field");
            const char *loss = to && field && word_find(to, target->project->name)
                                   ? loss_of(finder, target->id, field)
                                   : NULL;
            if (loss)
                report_in_yaml(
                    finder, node, test->column, field,
                    arena_printf(finder->arena, "the test %s fails: %s", test->name, loss));
        }
    }
}

static void find_in_contract(Finder *finder)
{
    const Change *change = finder->change;
    const ProjectNode *node = change->after->project;
    if (!json_true(json_get(node->config, "contract"), "enforced"))
        return;
    Map promised = {0};
    EACH_ITEM (column, node->columns) {
        const char *name = FIRST_OF(json_str(column, "name"), "");
        map_add(finder->arena, &promised, text_lower(finder->arena, name));
        if (loss_of(finder, node->id, name))
            report_in_yaml(finder, node, name, name, "its enforced contract still has the column");
    }
    for (size_t i = 0; i < change->added.count; i++)
        if (!map_get(&promised, text_lower(finder->arena, change->added.items[i])))
            report_in_yaml(finder, node, NULL, change->added.items[i],
                           "its enforced contract does not have the column");
}

void review_find_breaks(Review *review, Change *change)
{
    Finder finder = {.review = review, .change = change, .arena = review->call->arena};
    find_lost_refs(&finder);
    find_new_faults(&finder);
    find_lost_uses(&finder);
    find_in_contract(&finder);
    if (!change->removed.count)
        return;
    for (size_t i = 0; i < change->after->project->tests.count; i++)
        find_in_test(&finder, &change->after->project->tests.items[i]);
    find_in_relationships(&finder);
}
