/* PIVOT and UNPIVOT. The scope holds the one source that they reshape. */
#include <string.h>

#include "base/text.h"
#include "sql/resolver.h"

/* The columns that the clause did not name go through as they are. */
static void add_unnamed(Resolver *resolver, Scope *scope, Rows *out)
{
    for (size_t i = 0; i < scope->joined.fields.count; i++)
        if (!map_get(scope->named, scope->joined.fields.items[i].key))
            rows_add(resolver, out, scope->joined.fields.items[i]);
    for (size_t i = 0; i < scope->joined.openings.count; i++)
        PUSH(resolver->arena, &out->openings, scope->joined.openings.items[i]);
}

static const char *label_of(Resolver *resolver, const Ast *item)
{
    const Ast *value = item->first;
    if (item->last != value && item->last->text)
        return item->last->text;
    if (value->kind == AST_COLUMN)
        return value->last->text;
    return value->kind == AST_LITERAL && value->text && !knows(resolver, HAS_QUOTED_PIVOTS)
               ? value->text
               : written(resolver, value);
}

static const char *joined_label(Resolver *resolver, const char *first, const char *second)
{
    return first && second ? arena_printf(resolver->arena, "%s_%s", first, second)
           : first         ? first
                           : second;
}

/* One for each combination of the IN lists. False if the data decides them. */
static bool pivot_labels(Resolver *resolver, const Ast *pivot, Strings *labels)
{
    PUSH(resolver->arena, labels, NULL);
    EACH_CHILD (clause, pivot) {
        if (clause->kind != AST_FOR)
            continue;
        const Ast *list = ast_child(clause, AST_ITEMS);
        Strings longer = {0};
        if (!list || !spend(resolver, labels->count * ast_count(list)))
            return false;
        for (size_t i = 0; i < labels->count; i++)
            EACH_CHILD (item, list)
                PUSH(resolver->arena, &longer,
                     joined_label(resolver, labels->items[i], label_of(resolver, item)));
        *labels = longer;
    }
    return true;
}

static void add_pivoted(Resolver *resolver, Rows *out, const char *label, const Rows *aggregates,
                        const Ast *pivot)
{
    const Ast *item = ast_first(ast_child(pivot, AST_ITEMS));
    for (size_t i = 0; i < aggregates->fields.count; i++, item = item ? item->next : NULL) {
        const Field *aggregate = &aggregates->fields.items[i];
        bool is_named = (item && item->first != item->last) || aggregates->fields.count > 1;
        const char *own = is_named || !label ? aggregate->name : NULL;
        const char *name = knows(resolver, HAS_PIVOT_PREFIXES) ? joined_label(resolver, own, label)
                                                               : joined_label(resolver, label, own);
        rows_add(resolver, out,
                 (Field){text_lower(resolver->arena, name), name,
                         value_salted(resolver, aggregate->value, hash_text(0, label)), NULL,
                         pivot->start});
    }
}

static void widen(Resolver *resolver, Scope *scope, const Ast *pivot, Rows *out)
{
    Value keys = {0};
    Rows aggregates = {0};
    EACH_CHILD (clause, pivot)
        if (clause->kind == AST_FOR)
            EACH_CHILD (part, clause)
                if (part->kind != AST_ITEMS)
                    resolve_into(resolver, scope, part, &keys, FLOW_DERIVED);
    EACH_CHILD (item, ast_child(pivot, AST_ITEMS))
        resolve_item(resolver, scope, item, &aggregates);
    if (!aggregates.fields.count)
        rows_add(resolver, &aggregates, (Field){"count", "count", NEW(resolver->arena, Value)});
    for (size_t i = 0; i < aggregates.fields.count; i++) {
        Value both = {0};
        value_add_copy(resolver, &both, aggregates.fields.items[i].value);
        value_add_copy(resolver, &both, &keys);
        aggregates.fields.items[i].value = value_keep(resolver, both);
    }
    EACH_CHILD (key, ast_child(pivot, AST_GROUP_BY))
        resolve_item(resolver, scope, &(Ast){.first = (Ast *)key, .last = (Ast *)key}, out);
    if (!ast_child(pivot, AST_GROUP_BY))
        add_unnamed(resolver, scope, out);
    value_add_fields(resolver, &out->rows, out, FLOW_CONDITION, span_of(pivot));
    Strings labels = {0};
    if (pivot_labels(resolver, pivot, &labels)) {
        for (size_t i = 0; i < labels.count; i++)
            add_pivoted(resolver, out, labels.items[i], &aggregates, pivot);
        return;
    }
    Value any = {0};
    value_add_fields(resolver, &any, &aggregates, FLOW_DERIVED, span_of(pivot));
    rows_open(resolver, out, value_keep(resolver, any), "the data decides the columns of a PIVOT");
}

/* The listed columns in order; the members of a tuple follow one another. */
static Rows stacked_columns(Resolver *resolver, Scope *scope, const Ast *list)
{
    Rows stacked = {0};
    EACH_CHILD (item, list) {
        Ast *entry = item->first;
        bool is_tuple = entry->kind == AST_GROUP && text_is(entry->key, "row");
        for (Ast *part = is_tuple ? entry->first : entry; part; part = is_tuple ? part->next : NULL)
            resolve_item(resolver, scope, &(Ast){.first = part, .last = part}, &stacked);
    }
    for (size_t i = 0; i < stacked.fields.count; i++)
        map_add(resolver->arena, scope->named, stacked.fields.items[i].key);
    return stacked;
}

static void lengthen(Resolver *resolver, Scope *scope, const Ast *pivot, Rows *out)
{
    const Ast *clause = ast_child(pivot, AST_FOR), *names = ast_child(pivot, AST_NAMES);
    const Ast *list = ast_child(clause, AST_ITEMS);
    Rows stacked = stacked_columns(resolver, scope, list);
    add_unnamed(resolver, scope, out);
    Value label = {0};
    value_add_fields(resolver, &label, &stacked, FLOW_DERIVED, span_of(clause));
    EACH_CHILD (item, list)
        label.hash = hash_text(label.hash, label_of(resolver, item));
    value_add(resolver, &out->rows, &label, FLOW_CONDITION, clause->start, span_of(clause));
    if (clause->first->kind == AST_COLUMN)
        rows_add(resolver, out, field_named(clause->first->last, value_keep(resolver, label)));
    size_t position = 0, width = ast_count(names);
    EACH_CHILD (name, names) {
        Value value = {.unresolved = label.unresolved};
        for (size_t i = position++; i < stacked.fields.count; i += width)
            value_add_copy(resolver, &value, stacked.fields.items[i].value);
        rows_add(resolver, out, field_named(name, value_keep(resolver, value)));
    }
}

Rows *resolve_pivot(Resolver *resolver, Scope *scope, const Ast *pivot)
{
    Rows *out = NEW(resolver->arena, Rows);
    scope->named = NEW(resolver->arena, Map);
    out->rows = scope->joined.rows;
    const Ast *nulls = ast_child(pivot, AST_WORD);
    out->rows.hash = hash_text(hash_mix(out->rows.hash, pivot->kind), nulls ? nulls->key : NULL);
    (pivot->kind == AST_PIVOT ? widen : lengthen)(resolver, scope, pivot, out);
    return out;
}
