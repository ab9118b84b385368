/* A template's tokens, with comments dropped and white space control applied. */
#pragma once

#include "project/jinja/value.h"

typedef enum {
    LEXEME_END,
    LEXEME_TEXT,
    LEXEME_OPEN_OUTPUT,
    LEXEME_OPEN_TAG,
    LEXEME_CLOSE,
    LEXEME_NAME,
    LEXEME_SYMBOL,
    LEXEME_LITERAL,
} LexemeKind;

typedef struct {
    LexemeKind kind;
    int line;
    const char *text;
    Py literal;
} Lexeme;
typedef VEC(Lexeme) Lexemes;

/* The list, which ends with LEXEME_END, lives in `scratch`; its texts live in `arena`. */
MUST_USE Error *jinja_lex(Arena *arena, Arena *scratch, const char *text, size_t length, int line,
                          Lexemes *out);
