#include <string.h>

#include "base/text.h"
#include "project/jinja/jinja.h"
#include "project/jinja/parser.h"

void syntax_append(SyntaxList *list, Syntax *node)
{
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
}

Syntax *syntax_new(JinjaParser *parser, Syntax node)
{
    node.line = node.line ? node.line : parser->at->line;
    return arena_grow(parser->arena, &node, sizeof node, sizeof node);
}

void syntax_fail(JinjaParser *parser, const char *wanted)
{
    if (!parser->error)
        parser->error = jinja_decline_at(parser->arena, parser->at->line, "expected %s, found %s",
                                         wanted, parser->at->text);
    parser->at = parser->end;
}

void syntax_nest(JinjaParser *parser)
{
    if (++parser->depth > NESTING_LIMIT)
        syntax_fail(parser, "Jinja that is nested at most 512 deep");
}

bool syntax_sees(const JinjaParser *parser, const char *word_or_symbol)
{
    const Lexeme *at = parser->at;
    return (at->kind == LEXEME_NAME || at->kind == LEXEME_SYMBOL) && *at->text == *word_or_symbol &&
           !strcmp(at->text, word_or_symbol);
}

bool syntax_takes(JinjaParser *parser, const char *word_or_symbol)
{
    bool seen = syntax_sees(parser, word_or_symbol);
    parser->at += seen;
    return seen;
}

void syntax_expect(JinjaParser *parser, const char *word_or_symbol)
{
    if (!syntax_takes(parser, word_or_symbol))
        syntax_fail(parser, word_or_symbol);
}

const char *syntax_name(JinjaParser *parser)
{
    if (parser->at->kind == LEXEME_NAME)
        return parser->at++->text;
    syntax_fail(parser, "a name");
    return "";
}

static Syntax *literal(JinjaParser *parser, Py value)
{
    return syntax_new(parser, (Syntax){SYNTAX_LITERAL, .literal = value});
}

/* Steps over the comma between items; false at the closing bracket. */
static bool more_items(JinjaParser *parser, const SyntaxList *items, const char *close)
{
    if (items->first && !syntax_sees(parser, close))
        syntax_expect(parser, ",");
    return !parser->error && !syntax_takes(parser, close);
}

static Syntax *collection(JinjaParser *parser, SyntaxKind kind, const char *close)
{
    SyntaxList items = {0};
    while (more_items(parser, &items, close)) {
        syntax_append(&items, syntax_expression(parser));
        if (kind == SYNTAX_DICT) {
            syntax_expect(parser, ":");
            syntax_append(&items, syntax_expression(parser));
        }
    }
    return syntax_new(parser, (Syntax){kind, .args = items.first});
}

static Syntax *joined_literal(JinjaParser *parser)
{
    Py value = parser->at++->literal;
    if (value.type != PY_STRING || parser->at->literal.type != PY_STRING)
        return literal(parser, value);
    Buf text = {.arena = parser->arena};
    for (buf_puts(&text, value.text); parser->at->literal.type == PY_STRING; parser->at++)
        buf_puts(&text, parser->at->literal.text);
    return literal(parser, py_string(buf_text(&text)));
}

static Syntax *primary(JinjaParser *parser)
{
    int line = parser->at->line;
    if (parser->at->kind == LEXEME_LITERAL)
        return joined_literal(parser);
    if (syntax_takes(parser, "true") || syntax_takes(parser, "True"))
        return literal(parser, py_bool(true));
    if (syntax_takes(parser, "false") || syntax_takes(parser, "False"))
        return literal(parser, py_bool(false));
    if (syntax_takes(parser, "none") || syntax_takes(parser, "None"))
        return literal(parser, PY_NONE_VALUE);
    if (parser->at->kind == LEXEME_NAME)
        return syntax_new(parser, (Syntax){SYNTAX_NAME, line, syntax_name(parser)});
    if (syntax_takes(parser, "["))
        return collection(parser, SYNTAX_LIST, "]");
    if (syntax_takes(parser, "{"))
        return collection(parser, SYNTAX_DICT, "}");
    if (!syntax_takes(parser, "(")) {
        syntax_fail(parser, "an expression");
        return literal(parser, PY_NONE_VALUE);
    }
    Syntax *inner = syntax_sees(parser, ")") ? syntax_new(parser, (Syntax){SYNTAX_TUPLE})
                                             : syntax_tuple(parser, syntax_expression);
    syntax_expect(parser, ")");
    return inner;
}

/* After the opening parenthesis. */
static Syntax *arguments(JinjaParser *parser)
{
    SyntaxList args = {0};
    while (more_items(parser, &args, ")")) {
        const Lexeme *first = parser->at;
        bool named = first->kind == LEXEME_NAME && text_is(first[1].text, "=");
        parser->at += named ? 2 : 0;
        named = named || syntax_takes(parser, "*") || syntax_takes(parser, "**");
        if (!named && args.last && args.last->kind == SYNTAX_KEYWORD)
            syntax_fail(parser, "a named argument");
        Syntax *value = syntax_expression(parser);
        Syntax keyword = {SYNTAX_KEYWORD, first->line, first->text, .subject = value};
        syntax_append(&args, named ? syntax_new(parser, keyword) : value);
    }
    return args.first;
}

/* After the opening bracket. */
static Syntax *subscript(JinjaParser *parser, Syntax *subject)
{
    SyntaxList bounds = {0};
    int count = 0;
    do {
        bool empty = syntax_sees(parser, ":") || (count && syntax_sees(parser, "]"));
        syntax_append(&bounds, empty ? literal(parser, PY_NONE_VALUE) : syntax_expression(parser));
    } while (++count < 3 && syntax_takes(parser, ":"));
    if (count == 2)
        syntax_append(&bounds, literal(parser, PY_NONE_VALUE));
    syntax_expect(parser, "]");
    return syntax_new(parser, (Syntax){count == 1 ? SYNTAX_ITEM : SYNTAX_SLICE, subject->line,
                                       .subject = subject, .args = bounds.first});
}

static Syntax *call(JinjaParser *parser, Syntax *subject)
{
    return syntax_new(parser, (Syntax){SYNTAX_CALL, subject->line, .subject = subject,
                                       .args = arguments(parser)});
}

static Syntax *dotted(JinjaParser *parser, Syntax *subject)
{
    Syntax node = {SYNTAX_ATTRIBUTE, subject->line, .subject = subject};
    if (parser->at->literal.type == PY_INT) {
        node.kind = SYNTAX_ITEM;
        node.args = literal(parser, parser->at++->literal);
    } else {
        node.text = syntax_name(parser);
    }
    return syntax_new(parser, node);
}

/* Each link of a chain counts as a level, since the tree is as deep as the chain is long. */
static Syntax *postfix(JinjaParser *parser, Syntax *node)
{
    for (;; syntax_nest(parser)) {
        if (syntax_takes(parser, "."))
            node = dotted(parser, node);
        else if (syntax_takes(parser, "["))
            node = subscript(parser, node);
        else if (syntax_takes(parser, "("))
            node = call(parser, node);
        else
            return node;
    }
}

Syntax *syntax_filter(JinjaParser *parser, Syntax *subject)
{
    syntax_nest(parser);
    Syntax node = {SYNTAX_FILTER, subject->line, syntax_name(parser), .subject = subject};
    node.args = syntax_takes(parser, "(") ? arguments(parser) : NULL;
    return syntax_new(parser, node);
}

static Syntax *negated(JinjaParser *parser, Syntax *subject)
{
    return syntax_new(parser, (Syntax){SYNTAX_NOT, subject->line, .subject = subject});
}

static bool sees_bare_argument(const JinjaParser *parser)
{
    if (parser->at->kind == LEXEME_NAME)
        return !syntax_sees(parser, "else") && !syntax_sees(parser, "or") &&
               !syntax_sees(parser, "and");
    return parser->at->kind == LEXEME_LITERAL || syntax_sees(parser, "[") ||
           syntax_sees(parser, "{");
}

/* After the `is`. */
static Syntax *test(JinjaParser *parser, Syntax *subject)
{
    bool inverted = syntax_takes(parser, "not");
    Syntax *node = syntax_filter(parser, subject);
    node->kind = SYNTAX_TEST;
    if (parser->at[-1].kind == LEXEME_NAME && sees_bare_argument(parser))
        node->args = postfix(parser, primary(parser));
    return inverted ? negated(parser, node) : node;
}

static Syntax *signed_operand(JinjaParser *parser)
{
    const Lexeme *first = parser->at;
    if (!syntax_takes(parser, "-") && !syntax_takes(parser, "+"))
        return postfix(parser, primary(parser));
    syntax_nest(parser);
    return syntax_new(
        parser, (Syntax){SYNTAX_SIGN, first->line, first->text, .subject = signed_operand(parser)});
}

static Syntax *filtered_operand(JinjaParser *parser)
{
    int depth = parser->depth;
    Syntax *node = signed_operand(parser);
    for (;;) {
        if (syntax_takes(parser, "|"))
            node = syntax_filter(parser, node);
        else if (syntax_takes(parser, "is"))
            node = test(parser, node);
        else if (syntax_sees(parser, "("))
            node = postfix(parser, node);
        else
            break;
    }
    parser->depth = depth;
    return node;
}

enum { LEVEL_OR, LEVEL_AND, LEVEL_COMPARE, LEVEL_SUM, LEVEL_OPERAND = 7 };
static const char *const operators[LEVEL_OPERAND][8] = {
    {"or"},     {"and"}, {"==", "!=", "<", "<=", ">", ">=", "in"},
    {"+", "-"}, {"~"},   {"*", "/", "//", "%"},
    {"**"}};

static const char *take_operator(JinjaParser *parser, int level)
{
    if (parser->at->kind == LEXEME_CLOSE)
        return NULL;
    if (level == LEVEL_COMPARE && syntax_sees(parser, "not") && text_is(parser->at[1].text, "in")) {
        parser->at += 2;
        return "not in";
    }
    for (const char *const *symbol = operators[level]; *symbol; symbol++)
        if (syntax_takes(parser, *symbol))
            return *symbol;
    return NULL;
}

static Syntax *binary(JinjaParser *parser, int level);

static Syntax *comparison(JinjaParser *parser)
{
    if (syntax_takes(parser, "not")) {
        syntax_nest(parser);
        return negated(parser, comparison(parser));
    }
    Syntax *first = binary(parser, LEVEL_SUM);
    SyntaxList rest = {0};
    for (const char *symbol; (symbol = take_operator(parser, LEVEL_COMPARE));)
        syntax_append(&rest, syntax_new(parser, (Syntax){SYNTAX_KEYWORD, first->line, symbol,
                                                         .subject = binary(parser, LEVEL_SUM)}));
    if (!rest.first)
        return first;
    return syntax_new(parser,
                      (Syntax){SYNTAX_COMPARE, first->line, .subject = first, .args = rest.first});
}

static Syntax *binary(JinjaParser *parser, int level)
{
    if (level == LEVEL_OPERAND)
        return filtered_operand(parser);
    if (level == LEVEL_COMPARE)
        return comparison(parser);
    int depth = parser->depth;
    Syntax *left = binary(parser, level + 1);
    for (const char *symbol; (symbol = take_operator(parser, level)); syntax_nest(parser))
        left = syntax_new(parser, (Syntax){SYNTAX_BINARY, left->line, symbol, .subject = left,
                                           .args = binary(parser, level + 1)});
    parser->depth = depth;
    return left;
}

Syntax *syntax_disjunction(JinjaParser *parser)
{
    return binary(parser, LEVEL_OR);
}

Syntax *syntax_expression(JinjaParser *parser)
{
    int depth = parser->depth;
    syntax_nest(parser);
    Syntax *node = syntax_disjunction(parser);
    for (; syntax_takes(parser, "if"); syntax_nest(parser)) {
        node = syntax_new(parser, (Syntax){SYNTAX_CHOICE, node->line, .body = node,
                                           .subject = syntax_disjunction(parser)});
        node->otherwise = syntax_takes(parser, "else") ? syntax_expression(parser) : NULL;
    }
    parser->depth = depth;
    return node;
}

Syntax *syntax_target(JinjaParser *parser)
{
    Syntax *node = primary(parser);
    if (node->kind != SYNTAX_NAME && node->kind != SYNTAX_TUPLE)
        syntax_fail(parser, "a variable");
    return syntax_takes(parser, ".") ? dotted(parser, node) : node;
}

Syntax *syntax_tuple(JinjaParser *parser, Syntax *(*item)(JinjaParser *))
{
    SyntaxList items = {0};
    syntax_append(&items, item(parser));
    if (!syntax_sees(parser, ","))
        return items.first;
    while (syntax_takes(parser, ",") && parser->at->kind != LEXEME_CLOSE &&
           !syntax_sees(parser, ")"))
        syntax_append(&items, item(parser));
    return syntax_new(parser, (Syntax){SYNTAX_TUPLE, items.first->line, .args = items.first});
}
