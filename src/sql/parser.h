/* What the parser's files share. A failure moves the cursor to the end, where nothing matches, so
 * every loop stops and no rule checks for one. Rules never return NULL and never backtrack. */
#pragma once

#include <string.h>

#include "sql/ast.h"

typedef struct {
    SqlText *text;
    const Syntax *syntax;
    Token *tokens, *token, *last;
    size_t depth;
} Parser;

static inline bool token_is(const Token *token, const char *key)
{
    return token->key[0] == key[0] && (token->type == TOKEN_WORD || token->type == TOKEN_SYMBOL) &&
           strcmp(token->key, key) == 0;
}

static inline bool at(const Parser *parser, const char *key)
{
    return token_is(parser->token, key);
}

static inline bool has(const Parser *parser, GrammarFeature feature)
{
    return parser->syntax->grammar & feature;
}

const Token *peek(const Parser *parser, size_t ahead);
const Token *after_brackets(const Parser *parser, const Token *opening);
bool token_in(const Token *token, const char *list);
bool token_is_name(const Token *token); /* quoted, or a word that is not reserved */
bool at_pair(const Parser *parser, const char *first, const char *second);
const Token *advance(Parser *parser);
bool take(Parser *parser, const char *key);
bool take_pair(Parser *parser, const char *first, const char *second);
bool take_any(Parser *parser, const char *list);
/* A comma, unless it only trails its list. */
bool take_comma(Parser *parser);
void expect(Parser *parser, const char *key);
void expected(Parser *parser, const char *what);
void forbid(Parser *parser, const char *what);
/* Around each rule that can reach itself. */
void descend(Parser *parser);
Ast *ascend(Parser *parser, Ast *node);

Ast *node_open(Parser *parser, AstKind kind, const char *key);
Ast *node_after_words(Parser *parser, AstKind kind); /* it starts at the two just taken */
Ast *node_close(Parser *parser, Ast *node);
Ast *node_add(Ast *parent, Ast *child); /* gives the child */
Ast *node_around(Parser *parser, AstKind kind, Ast *child);
Ast *node_of_token(Parser *parser, AstKind kind);
/* Adds the next token to the parent as a WORD, if it is in the list. */
bool keep_any(Parser *parser, Ast *parent, const char *list);

Ast *parse_name(Parser *parser);       /* any word, reserved or not */
Ast *parse_names(Parser *parser);      /* (a, b) */
Ast *parse_bare_alias(Parser *parser); /* NULL if the next token is none */
Ast *parse_expression(Parser *parser);
Ast *parse_operand(Parser *parser); /* no infix operator */
Ast *parse_primary(Parser *parser);
void parse_expressions(Parser *parser, Ast *parent);
Ast *parse_type(Parser *parser);
Ast *parse_star(Parser *parser, Ast *qualifier);
Ast *parse_call(Parser *parser, Ast *path); /* at the parenthesis after a NAMES */
Ast *parse_over(Parser *parser);
Ast *parse_order(Parser *parser); /* after ORDER BY */
Ast *parse_item(Parser *parser);
Ast *parse_items(Parser *parser);
Ast *parse_group_by(Parser *parser);
Ast *parse_filter(Parser *parser, const char *key);
bool starts_query(const Parser *parser, const Token *token);
Ast *parse_query(Parser *parser);
Ast *parse_subquery(Parser *parser); /* in parentheses */
Ast *parse_values(Parser *parser);
Ast *parse_description(Parser *parser);
Ast *parse_from(Parser *parser);
Ast *parse_source(Parser *parser);
Ast *parse_table(Parser *parser);
Ast *parse_sample(Parser *parser);
Ast *parse_pivot_statement(Parser *parser); /* gives the SOURCE that it amounts to */
