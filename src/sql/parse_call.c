/* Calls, windows and types. */
#include "base/text.h"
#include "sql/parser.h"

/* The >> that closes two types is taken a half at a time. */
static void expect_angle(Parser *parser)
{
    if (token_in(parser->token, " >> >>> "))
        parser->token->key++;
    else
        expect(parser, ">");
}

/* A number, a string, a type, or a field's name and type. */
static void add_type_parameters(Parser *parser, Ast *type)
{
    do {
        const Token *next = peek(parser, 1);
        if (parser->token->type == TOKEN_NUMBER || parser->token->type == TOKEN_STRING) {
            node_add(type, node_of_token(parser, AST_LITERAL));
            keep_any(parser, type, " char byte ");
            continue;
        }
        if (token_is(next, ":") ||
            (token_is_name(next) && !token_in(next, " precision varying without "))) {
            node_add(type, parse_name(parser));
            take(parser, ":");
        }
        node_add(type, parse_type(parser));
        take_pair(parser, "not", "null");
    } while (take_comma(parser));
}

static void add_type_words(Parser *parser, Ast *type)
{
    if (text_is(type->key, "double"))
        keep_any(parser, type, " precision ");
    else if (word_in(" character char nchar bit ", type->key))
        keep_any(parser, type, " varying ");
    else if (word_in(" signed unsigned ", type->key))
        keep_any(parser, type, " int integer ");
    else if (text_is(type->key, "interval"))
        while (keep_any(
            parser, type,
            " year month day hour minute second years months days hours minutes seconds to "))
            continue;
}

Ast *parse_type(Parser *parser)
{
    descend(parser);
    Ast *type = parse_name(parser);
    type->kind = AST_TYPE;
    while (take(parser, "."))
        type->key = parse_name(parser)->key;
    add_type_words(parser, type);
    if (take(parser, "(")) {
        add_type_parameters(parser, type);
        expect(parser, ")");
    } else if (word_in(" array struct map range ", type->key) && take(parser, "<")) {
        add_type_parameters(parser, type);
        expect_angle(parser);
        return ascend(parser, node_close(parser, type));
    }
    if (token_in(peek(parser, 1), " time local ") && keep_any(parser, type, " with without ")) {
        keep_any(parser, type, " local ");
        expect(parser, "time");
        expect(parser, "zone");
    }
    keep_any(parser, type, " array ");
    while (at_pair(parser, "[", "]") || (at(parser, "[") && peek(parser, 1)->type == TOKEN_NUMBER &&
                                         token_is(peek(parser, 2), "]"))) {
        while (!at(parser, "]"))
            node_add(type, node_of_token(parser, AST_WORD));
        advance(parser);
    }
    return ascend(parser, node_close(parser, type));
}

Ast *parse_order(Parser *parser)
{
    Ast *order = node_after_words(parser, AST_ORDER);
    do {
        if (at_pair(parser, "all", "(") || !keep_any(parser, order, " all "))
            node_add(order, parse_expression(parser));
        if (!take(parser, "asc"))
            keep_any(parser, order, " desc ");
        if (take(parser, "nulls") && !keep_any(parser, order, " first last "))
            expected(parser, "first or last");
    } while (take_comma(parser));
    return node_close(parser, order);
}

static void add_frame_bound(Parser *parser, Ast *over)
{
    if (keep_any(parser, over, " current ")) {
        expect(parser, "row");
        return;
    }
    if (!keep_any(parser, over, " unbounded "))
        node_add(over, parse_expression(parser));
    if (!keep_any(parser, over, " preceding following "))
        expected(parser, "preceding or following");
}

Ast *parse_over(Parser *parser)
{
    Ast *over = node_open(parser, AST_OVER, NULL);
    if (!take(parser, "(")) {
        node_add(over, parse_name(parser));
        return node_close(parser, over);
    }
    if (token_is_name(parser->token) && !token_in(parser->token, " partition rows range groups "))
        node_add(over, parse_name(parser));
    if (take_pair(parser, "partition", "by"))
        parse_expressions(parser, over);
    if (take_pair(parser, "order", "by"))
        node_add(over, parse_order(parser));
    if (keep_any(parser, over, " rows range groups ")) {
        if (take(parser, "between")) {
            add_frame_bound(parser, over);
            expect(parser, "and");
        }
        add_frame_bound(parser, over);
        if (take(parser, "exclude"))
            while (keep_any(parser, over, " current row group ties no others "))
                continue;
    }
    expect(parser, ")");
    return node_close(parser, over);
}

static bool starts_arrow_lambda(const Parser *parser, const Ast *call)
{
    const Token *arrow = at(parser, "(")                ? after_brackets(parser, parser->token)
                         : token_is_name(parser->token) ? peek(parser, 1)
                                                        : parser->last;
    if (!token_is(arrow, "->"))
        return false;
    bool reads_key = arrow[1].type == TOKEN_STRING && !token_is(&arrow[2], "||");
    return !word_in(parser->syntax->operators, "->") ||
           (word_in(parser->syntax->lambda_takers, call->key) && !reads_key);
}

static Ast *parse_lambda(Parser *parser)
{
    Ast *lambda = node_open(parser, AST_LAMBDA, NULL);
    bool worded = !token_is(peek(parser, 1), "->") && take(parser, "lambda");
    if (at(parser, "(")) {
        node_add(lambda, parse_names(parser));
    } else {
        Ast *names = node_add(lambda, node_open(parser, AST_NAMES, NULL));
        do
            node_add(names, parse_name(parser));
        while (worded && take(parser, ","));
    }
    expect(parser, worded ? ":" : "->");
    node_add(lambda, parse_expression(parser));
    return node_close(parser, lambda);
}

static void add_argument(Parser *parser, Ast *call)
{
    if (parser->token->text && token_in(peek(parser, 1), " => := ")) {
        node_add(call, node_of_token(parser, AST_WORD));
        advance(parser);
    }
    keep_any(parser, call, " variadic ");
    if (has(parser, HAS_DASHED_NAMES) && token_is_name(peek(parser, 1)) && take(parser, "model"))
        node_add(call, parse_table(parser));
    else if (starts_arrow_lambda(parser, call) ||
             (at(parser, "lambda") && token_is_name(peek(parser, 1))))
        node_add(call, parse_lambda(parser));
    else if (!at(parser, "(") && starts_query(parser, parser->token))
        node_add(call, parse_query(parser));
    else
        node_add(call, parse_expression(parser));
    if (take(parser, "as"))
        node_add(call, parse_type(parser)); /* or the name of a struct's field */
}

static bool add_null_treatment(Parser *parser, Ast *call)
{
    return token_is(peek(parser, 1), "nulls") && keep_any(parser, call, " ignore respect ") &&
           advance(parser);
}

static void add_arguments(Parser *parser, Ast *call)
{
    if (!at_pair(parser, "all", "("))
        keep_any(parser, call, " distinct all ");
    if (text_is(call->key, "trim"))
        keep_any(parser, call, " both leading trailing ");
    if (text_is(call->key, "extract") && parser->token->text && !token_is(peek(parser, 1), ",")) {
        node_add(call, node_of_token(parser, AST_WORD));
        if (at(parser, "("))
            node_add(call, parse_names(parser));
    }
    if (word_in(" trim extract ", call->key))
        take(parser, "from");
    if (!at(parser, ")") && !at(parser, "order"))
        do
            add_argument(parser, call);
        while (take_comma(parser) || keep_any(parser, call, " from for placing format value "));
    add_null_treatment(parser, call);
    if (take(parser, "having") && keep_any(parser, call, " max min "))
        node_add(call, parse_expression(parser));
    if (take_pair(parser, "order", "by"))
        node_add(call, parse_order(parser));
    add_null_treatment(parser, call);
    if (keep_any(parser, call, " limit separator "))
        node_add(call, parse_expression(parser));
}

/* dateadd(day, ...) names no column, nor does date_trunc(x, week(monday)). */
static void mark_date_part(Ast *argument)
{
    if (argument->kind == AST_CALL && text_is(argument->key, "week") && argument->first &&
        argument->first->kind == AST_COLUMN)
        argument->first->kind = AST_NAMES;
    else if (argument->kind == AST_COLUMN && argument->first == argument->last &&
             !argument->first->quoted && word_is_date_part(argument->first->key))
        argument->kind = AST_NAMES;
}

static void mark_date_parts(const Parser *parser, Ast *call)
{
    size_t count = ast_count(call);
    bool takes_three = strstr(call->key, "add") || strstr(call->key, "diff");
    if (count >= (takes_three ? 3 : 2) && word_in(parser->syntax->part_first, call->key))
        mark_date_part(call->first);
    if (count >= 2 && word_in(parser->syntax->part_last, call->key))
        mark_date_part(takes_three ? call->last : call->first->next);
}

static void add_clauses(Parser *parser, Ast *call)
{
    if (take_pair(parser, "within", "group")) {
        expect(parser, "(");
        expect(parser, "order");
        expect(parser, "by");
        node_add(call, parse_order(parser));
        expect(parser, ")");
    }
    if (take_pair(parser, "filter", "(")) {
        take(parser, "where");
        node_add(call, parse_filter(parser, "filter"));
        expect(parser, ")");
    }
    if (at(parser, "from") && token_in(peek(parser, 1), " first last ") &&
        token_in(peek(parser, 2), " over ignore respect ") && advance(parser))
        keep_any(parser, call, " first last ");
    add_null_treatment(parser, call);
    if (take(parser, "over"))
        node_add(call, parse_over(parser));
}

Ast *parse_call(Parser *parser, Ast *path)
{
    Ast *call = node_open(parser, AST_CALL, path->last->key);
    call->start = path->start;
    expect(parser, "(");
    add_arguments(parser, call);
    expect(parser, ")");
    mark_date_parts(parser, call);
    add_clauses(parser, call);
    if (path->first != path->last) {
        Ast *before = path->first;
        while (before->next != path->last)
            before = before->next;
        before->next = NULL;
        path->last = before;
        path->end = before->end;
        path->key = "qualifier";
        path->next = call->first;
        call->first = path;
        call->last = call->last ? call->last : path;
    }
    return node_close(parser, call);
}
