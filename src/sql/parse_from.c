/* FROM: tables, joins and pivots. */
#include "base/buf.h"
#include "base/text.h"
#include "sql/parser.h"

static Ast *parse_pivot_clause(Parser *parser);

static Ast *name_from_text(Parser *parser, const Ast *place, const char *text)
{
    Ast *name = node_open(parser, AST_NAME, text_lower(parser->text->arena, text));
    name->text = text;
    name->quoted = place->quoted;
    name->start = place->start;
    name->end = place->end;
    return name;
}

static bool touches_previous(const Parser *parser)
{
    return parser->token != parser->last && parser->token->start == parser->token[-1].end;
}

/* my-project-1.dataset.events_*, or the same in one pair of backticks. */
static void add_dashed_name(Parser *parser, Ast *table)
{
    Ast *name = parse_name(parser);
    if (!name->text)
        return;
    if (!name->quoted) {
        while (touches_previous(parser) &&
               (at(parser, "-") || at(parser, "*") || parser->token->type == TOKEN_NUMBER ||
                parser->token->type == TOKEN_WORD))
            name->end = advance(parser)->end;
        name->text = arena_strndup(parser->text->arena, parser->text->sql + name->start,
                                   name->end - name->start);
    }
    Strings parts = text_split(parser->text->arena, name->text, ".");
    for (size_t i = 0; i < parts.count; i++)
        node_add(table, name_from_text(parser, name, parts.items[i]));
    if (!parts.count)
        expected(parser, "a table");
}

Ast *parse_table(Parser *parser)
{
    Ast *table = node_open(parser, AST_TABLE, NULL);
    if (!token_is_name(parser->token))
        expected(parser, "a table");
    do {
        if (table->first)
            take(parser, "."); /* database..table */
        if (has(parser, HAS_DASHED_NAMES))
            add_dashed_name(parser, table);
        else
            node_add(table, parse_name(parser));
    } while (take(parser, "."));
    return node_close(parser, table);
}

static Ast *parse_table_primary(Parser *parser)
{
    if (at(parser, "(") && starts_query(parser, parser->token))
        return parse_subquery(parser);
    if (take(parser, "(")) {
        Ast *joined = parse_from(parser);
        expect(parser, ")");
        return joined;
    }
    if (at(parser, "values") && !token_is_name(peek(parser, 1)) &&
        starts_query(parser, parser->token))
        return node_around(parser, AST_QUERY, parse_values(parser));
    if (parser->token->type == TOKEN_STRING && has(parser, HAS_FROM_FIRST))
        return node_of_token(parser, AST_LITERAL);
    bool wrapped = take_pair(parser, "table", "(");
    Ast *table = parse_table(parser);
    if (table->first && at(parser, "(")) {
        table->kind = AST_NAMES;
        table = parse_call(parser, table);
    }
    if (wrapped)
        expect(parser, ")");
    return table;
}

/* The engines' many spellings: 10%, (5 ROWS), reservoir(5) REPEATABLE (1), 10% (system, 7). */
Ast *parse_sample(Parser *parser)
{
    Ast *sample = node_open(parser, AST_FILTER, "sample");
    size_t depth = 0;
    while (parser->token->type == TOKEN_NUMBER || at(parser, "(") ||
           (depth && token_in(parser->token, " , ) ")) ||
           token_in(parser->token,
                    " % percent row rows bernoulli system reservoir block repeatable "
                    "seed bucket out of ")) {
        depth = depth + at(parser, "(") - at(parser, ")");
        node_add(sample, node_of_token(parser, AST_WORD));
    }
    if (depth || !sample->first)
        expected(parser, "the size of a sample");
    return node_close(parser, sample);
}

/* (a, b), where each may have a type. */
static Ast *parse_column_aliases(Parser *parser, Ast *alias)
{
    Ast *names = node_open(parser, AST_NAMES, NULL);
    expect(parser, "(");
    do {
        node_add(names, parse_name(parser));
        if (token_is_name(parser->token))
            node_add(alias, parse_type(parser));
    } while (take_comma(parser));
    expect(parser, ")");
    return node_close(parser, names);
}

static Ast *parse_table_alias(Parser *parser)
{
    Ast *name = !take(parser, "as") ? parse_bare_alias(parser)
                : at(parser, "(")   ? NULL
                                    : parse_name(parser);
    if (!name && !(at(parser, "(") && token_is(parser->token - 1, "as")))
        return NULL;
    Ast *alias = name ? node_around(parser, AST_ALIAS, name) : node_open(parser, AST_ALIAS, NULL);
    if (at(parser, "("))
        node_add(alias, parse_column_aliases(parser, alias));
    return node_close(parser, alias);
}

static Ast *parse_ordinal(Parser *parser)
{
    advance(parser);
    Ast *word = parse_name(parser), *name = NULL;
    if (text_is(word->key, "offset"))
        name = take(parser, "as") ? parse_name(parser) : parse_bare_alias(parser);
    return node_around(parser, AST_ORDINAL, name ? name : word);
}

/* Only its expressions are kept, for the guard. */
static Ast *parse_match_recognize(Parser *parser)
{
    Ast *opaque = node_of_token(parser, AST_OPAQUE);
    expect(parser, "(");
    if (take_pair(parser, "partition", "by"))
        parse_expressions(parser, opaque);
    if (take_pair(parser, "order", "by"))
        node_add(opaque, parse_order(parser));
    if (take(parser, "measures"))
        do {
            take_any(parser, " final running ");
            node_add(opaque, parse_item(parser));
        } while (take(parser, ","));
    while (parser->token->type == TOKEN_WORD && !at(parser, "pattern"))
        advance(parser);
    expect(parser, "pattern");
    const Token *end = at(parser, "(") ? after_brackets(parser, parser->token) : parser->token;
    while (parser->token < end && !at(parser, ";"))
        node_add(opaque, node_of_token(parser, AST_WORD));
    expect(parser, "define");
    do {
        parse_name(parser);
        expect(parser, "as");
        node_add(opaque, parse_expression(parser));
    } while (take(parser, ","));
    expect(parser, ")");
    return node_close(parser, opaque);
}

static Ast *parse_time_travel(Parser *parser)
{
    if (token_in(parser->token, " at before changes ") && token_is(peek(parser, 1), "("))
        return parse_filter(parser, "as of");
    size_t skip = at(parser, "for");
    if (!token_in(peek(parser, skip), " system_time system_version version timestamp ") ||
        !token_is(peek(parser, skip + 1), "as") || !token_is(peek(parser, skip + 2), "of"))
        return NULL;
    parser->token += skip + 3;
    return parse_filter(parser, "as of");
}

static Ast *parse_source_suffix(Parser *parser, bool aliased)
{
    const Token *next = peek(parser, 1);
    if (parser->token->type == TOKEN_SYMBOL)
        return NULL;
    if (token_in(parser->token, " pivot unpivot ") && token_in(next, " ( include exclude "))
        return parse_pivot_clause(parser);
    if (at(parser, "with") && token_in(next, " ordinality offset "))
        return parse_ordinal(parser);
    if (aliased && has(parser, HAS_PATH_SOURCES) && token_is_name(next) && take(parser, "at"))
        return node_around(parser, AST_ORDINAL, parse_name(parser));
    if (at_pair(parser, "match_recognize", "("))
        return parse_match_recognize(parser);
    Ast *suffix = parse_time_travel(parser);
    if (!suffix && !aliased)
        suffix = parse_table_alias(parser);
    if (!suffix && take_any(parser, " tablesample sample "))
        suffix = parse_sample(parser);
    return suffix;
}

Ast *parse_source(Parser *parser)
{
    descend(parser);
    Ast *source = node_open(parser, AST_SOURCE, NULL), *alias = NULL;
    if (has(parser, HAS_PREFIX_ALIASES) && parser->token->text && token_is(peek(parser, 1), ":")) {
        alias = node_around(parser, AST_ALIAS, parse_name(parser));
        advance(parser);
    }
    if (take(parser, "lateral"))
        source->key = "lateral";
    else if (token_is_name(peek(parser, 1)) && at(parser, "only"))
        advance(parser);
    node_add(source, parse_table_primary(parser));
    if (alias)
        node_add(source, alias);
    for (Ast *suffix; (suffix = parse_source_suffix(parser, source->last->kind == AST_ALIAS));)
        node_add(source, suffix);
    return ascend(parser, node_close(parser, source));
}

/* LATERAL VIEW [OUTER] explode(x) t AS a, b */
static Ast *parse_lateral_view(Parser *parser)
{
    take(parser, "outer");
    Ast *source = node_around(parser, AST_SOURCE, parse_table_primary(parser));
    Ast *alias = node_add(source, node_open(parser, AST_ALIAS, NULL));
    if (!at(parser, "as"))
        node_add(alias, parse_name(parser));
    if (take(parser, "as")) {
        Ast *names = node_add(alias, node_open(parser, AST_NAMES, NULL));
        do
            node_add(names, parse_name(parser));
        while (take(parser, ","));
    }
    return node_close(parser, source);
}

/* The join's words without those that change nothing, as a list; NULL if no join follows. */
static const char *parse_join_words(Parser *parser)
{
    if (take_comma(parser))
        return " cross ";
    size_t count = 0;
    while (
        token_in(peek(parser, count),
                 " left right full inner outer cross natural semi anti asof positional directed "))
        count++;
    if (!token_is(peek(parser, count), "join") &&
        !(count && token_is(peek(parser, count), "apply")))
        return NULL;
    Buf words = {.arena = parser->text->arena};
    buf_putc(&words, ' ');
    for (; count; count--)
        if (!take_any(parser, " inner outer directed "))
            buf_printf(&words, "%s ", advance(parser)->key);
    advance(parser);
    return buf_text(&words);
}

/* In `a JOIN b JOIN c ON x ON y`, both conditions go to the last join. */
static void add_join_conditions(Parser *parser, Ast *join)
{
    for (;;) {
        if (take(parser, "on") || take(parser, "match_condition"))
            node_add(join, parse_filter(parser, "on"));
        else if (at_pair(parser, "using", "(") && advance(parser))
            node_add(join, parse_names(parser));
        else
            return;
    }
}

Ast *parse_from(Parser *parser)
{
    Ast *from = node_around(parser, AST_FROM, node_around(parser, AST_JOIN, parse_source(parser)));
    for (;;) {
        bool is_view = take_pair(parser, "lateral", "view");
        const char *words = is_view ? " cross " : parse_join_words(parser);
        if (!words)
            return node_close(parser, from);
        Ast *source = is_view ? parse_lateral_view(parser) : parse_source(parser);
        Ast *join = node_add(from, node_around(parser, AST_JOIN, source));
        join->key = words;
        add_join_conditions(parser, join);
    }
}

/* x IN (a, b AS c). The list is left out where the data or a type decides it. */
static Ast *parse_pivot_for(Parser *parser)
{
    Ast *clause = node_around(parser, AST_FOR, parse_operand(parser));
    while (at(parser, "||") && advance(parser))
        node_add(clause, parse_operand(parser));
    if (!take(parser, "in"))
        return clause;
    if (!at(parser, "(")) {
        parse_name(parser);
    } else if (starts_query(parser, parser->token)) {
        node_add(clause, parse_subquery(parser));
    } else {
        advance(parser);
        if (!take(parser, "any"))
            node_add(clause, parse_items(parser));
        else if (take_pair(parser, "order", "by"))
            node_add(clause, parse_order(parser));
        expect(parser, ")");
    }
    return node_close(parser, clause);
}

static Ast *parse_name_list(Parser *parser)
{
    if (at(parser, "("))
        return parse_names(parser);
    Ast *names = node_open(parser, AST_NAMES, NULL);
    do
        node_add(names, parse_name(parser));
    while (take(parser, ","));
    return names;
}

static Ast *parse_pivot_clause(Parser *parser)
{
    Ast *pivot = node_of_token(parser, at(parser, "pivot") ? AST_PIVOT : AST_UNPIVOT);
    if (keep_any(parser, pivot, " include exclude "))
        expect(parser, "nulls");
    expect(parser, "(");
    node_add(pivot, pivot->kind == AST_PIVOT ? parse_items(parser) : parse_name_list(parser));
    expect(parser, "for");
    do
        node_add(pivot, parse_pivot_for(parser));
    while (token_is_name(parser->token) && !at(parser, "default"));
    if (take_pair(parser, "default", "on") && take(parser, "null"))
        node_add(pivot, parse_primary(parser));
    if (take_pair(parser, "group", "by"))
        node_add(pivot, parse_group_by(parser));
    expect(parser, ")");
    return node_close(parser, pivot);
}

static void add_unpivot_statement(Parser *parser, Ast *pivot)
{
    expect(parser, "on");
    Ast *columns = parse_items(parser);
    bool named = take_pair(parser, "into", "name");
    Ast *name = named ? parse_name(parser) : name_from_text(parser, pivot, "name");
    if (named && !take_any(parser, " value values "))
        expected(parser, "value");
    node_add(pivot, named ? parse_name_list(parser)
                          : node_around(parser, AST_NAMES, name_from_text(parser, pivot, "value")));
    Ast *clause = node_around(parser, AST_FOR, node_around(parser, AST_COLUMN, name));
    node_add(node_add(pivot, clause), columns);
}

Ast *parse_pivot_statement(Parser *parser)
{
    bool widens = token_in(parser->token, " pivot pivot_wider ");
    Ast *pivot = node_of_token(parser, widens ? AST_PIVOT : AST_UNPIVOT);
    Ast *source = node_around(parser, AST_SOURCE, parse_from(parser));
    node_add(source, pivot);
    if (!widens)
        add_unpivot_statement(parser, pivot);
    if (widens && take(parser, "on"))
        do
            node_add(pivot, parse_pivot_for(parser));
        while (take_comma(parser));
    if (widens && take(parser, "using"))
        node_add(pivot, parse_items(parser));
    if (widens && take_pair(parser, "group", "by"))
        node_add(pivot, parse_group_by(parser));
    node_close(parser, pivot);
    return node_close(parser, source);
}
