/* Shared by the two halves of the parser. After the first error every token reads as the end, so
 * that the rules need not check. */
#pragma once

#include "project/jinja/lexer.h"
#include "project/jinja/syntax.h"

typedef struct {
    Arena *arena;
    const Lexeme *at, *end;
    Error *error;
    int depth;
} JinjaParser;

/* Builds a list that is linked by `next`. */
typedef struct {
    Syntax *first, *last;
} SyntaxList;

void syntax_append(SyntaxList *list, Syntax *node);
Syntax *syntax_new(JinjaParser *parser, Syntax node); /* on the current line, if it has none */

void syntax_fail(JinjaParser *parser, const char *wanted);
void syntax_nest(JinjaParser *parser); /* the caller restores `depth` */
bool syntax_sees(const JinjaParser *parser, const char *word_or_symbol);
bool syntax_takes(JinjaParser *parser, const char *word_or_symbol);
void syntax_expect(JinjaParser *parser, const char *word_or_symbol);
const char *syntax_name(JinjaParser *parser);

Syntax *syntax_expression(JinjaParser *parser);
Syntax *syntax_disjunction(JinjaParser *parser); /* an expression without `if` */
Syntax *syntax_target(JinjaParser *parser);
/* One item, or a tuple of those between commas. */
Syntax *syntax_tuple(JinjaParser *parser, Syntax *(*item)(JinjaParser *));
Syntax *syntax_filter(JinjaParser *parser, Syntax *subject); /* after the | */
