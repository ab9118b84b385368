/* SQL text to tokens, split where the dialect's own engine splits it. */
#pragma once

#include "base/error.h"
#include "sql/syntax.h"

enum { SQL_NESTING_LIMIT = 1000 };

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED, /* a name */
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_PARAMETER, /* $1, $name */
    TOKEN_SYMBOL,
} TokenType;

typedef struct {
    TokenType type;
    bool reserved;
    uint32_t start, end;
    uint32_t closer;  /* of an opening bracket: the index of its partner, or of the end */
    const char *key;  /* a name in lower case; a symbol; a literal as written */
    const char *text; /* a name as written; a string's content, its backslashes kept */
} Token;
typedef VEC(Token) Tokens;

typedef struct {
    Arena *arena;
    const Syntax *syntax;
    const char *sql;
    bool wary; /* refuse what the engine might read in another way */
    Error *error;
    uint32_t failed_at;
} SqlText;

/* The last token is TOKEN_END. After a failure it is the only one. */
Tokens sql_lex(SqlText *text);
Token sql_token_at(SqlText *text, size_t offset); /* the first from there on */
/* Keeps the first failure, adding its line and column. */
PRINTF(4, 5) void sql_fail(SqlText *text, ErrorCode code, size_t at, const char *format, ...);
void sql_fail_nesting(SqlText *text, size_t at);
