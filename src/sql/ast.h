/* The tree of a statement. Runs of operators, joins and set operations are lists, so the tree is
 * only as deep as the text is nested. Precedence is not kept: no reader needs it. */
#pragma once

#include "sql/lex.h"

/* Each comment lists the node's children; ? is optional and * is any number. */
typedef enum {
    AST_WORD,     /* an operator or a keyword */
    AST_LITERAL,  /* `key` as written; `text` is a string's content */
    AST_NAME,     /* `key` in lower case, `text` as written */
    AST_NAMES,    /* NAME* */
    AST_GROUP,    /* any expressions and words: a run of operators, CASE, a list... */
    AST_COLUMN,   /* NAME* */
    AST_POSITION, /* #1 or $1; `key` is the number */
    AST_FIELD,    /* .key, after its operand in a GROUP */
    AST_TYPE,     /* its parameters */
    AST_CALL,     /* NAMES? (what stands before the last dot), then arguments and clauses */
    AST_LAMBDA,   /* NAMES, the body */
    AST_OVER,     /* NAME? (a named window), then expressions */
    AST_STAR,     /* NAMES? EXCLUDE? REPLACE? RENAME? PATTERN? */
    AST_EXCLUDE,  /* COLUMN* */
    AST_REPLACE,  /* ITEM* */
    AST_RENAME,   /* ITEM* */
    AST_PATTERN,  /* an expression; `key` is like, ilike... */

    AST_STATEMENT, /* EXPLAIN, DESCRIBE, SUMMARIZE or SHOW: its query or table, if any */
    AST_QUERY,     /* WITH?, SELECT|SET|VALUES|QUERY|STATEMENT, ORDER? LIMIT? */
    AST_WITH,      /* CTE*; `key` is "recursive" or NULL */
    AST_CTE,       /* NAME NAMES? QUERY */
    AST_SET,       /* a term, then WORD and a term, and so on */
    AST_VALUES,    /* GROUP* */
    AST_SELECT,    /* ITEMS and the clauses, in any order; `key` is "struct", "value" or NULL */
    AST_DISTINCT,  /* the expressions of ON */
    AST_ITEMS,     /* ITEM* */
    AST_ITEM,      /* an expression, then NAME? or NAMES? */
    AST_FILTER,    /* WHERE, HAVING, QUALIFY, ON, a sample...; `key` says which */
    AST_GROUP_BY,  /* expressions; `key` is "all" or NULL */
    AST_WINDOWS,   /* ITEM*, each an OVER and its NAME */
    AST_ORDER,     /* expressions and words */
    AST_LIMIT,     /* expressions and words */

    AST_FROM,    /* JOIN* */
    AST_JOIN,    /* SOURCE, then FILTER* and NAMES? (USING); `key` is its words, such as "left" */
    AST_SOURCE,  /* TABLE|LITERAL|CALL|QUERY|FROM, then ALIAS, FILTER, PIVOT... as written; `key` is
                    "lateral" or NULL */
    AST_TABLE,   /* NAME* */
    AST_ALIAS,   /* NAME? NAMES? */
    AST_ORDINAL, /* NAME: WITH ORDINALITY or WITH OFFSET */
    AST_PIVOT,   /* ITEMS (the aggregates), FOR*, GROUP_BY? */
    AST_UNPIVOT, /* NAMES (the value columns), FOR */
    AST_FOR,     /* an expression, ITEMS? (the IN list; absent if the data decides) */
    AST_OPAQUE,  /* a clause whose columns are not worked out: its expressions */
} AstKind;

typedef struct Ast {
    AstKind kind;
    bool quoted;
    uint32_t start, end;
    const char *key, *text;
    struct Ast *first, *last, *next;
} Ast;

// NOLINTBEGIN(bugprone-macro-parentheses): a name being declared
#define EACH_CHILD(child, parent)                                                                  \
    for (const Ast *child = ast_first(parent); child; child = child->next)
// NOLINTEND(bugprone-macro-parentheses)

static inline const Ast *ast_first(const Ast *parent)
{
    return parent ? parent->first : NULL;
}

/* The first child of that kind, or NULL. The parent may be NULL. */
const Ast *ast_child(const Ast *parent, AstKind kind);
size_t ast_count(const Ast *parent);

/* Exactly one statement that reads: a QUERY or a STATEMENT. Of no use if `text->error` is set. */
const Ast *sql_parse(SqlText *text);
