/* A template's tree. It is immutable, so threads may share it. */
#pragma once

#include "project/jinja/value.h"

/* The comment on each kind names the members that it uses. */
typedef enum {
    SYNTAX_TEXT,     /* text */
    SYNTAX_OUTPUT,   /* subject */
    SYNTAX_DO,       /* subject */
    SYNTAX_IF,       /* subject, body, otherwise */
    SYNTAX_FOR,      /* for args in subject: body, otherwise. The subject may be a WHERE */
    SYNTAX_SET,      /* args = subject */
    SYNTAX_WITH,     /* args are KEYWORDs; body */
    SYNTAX_MACRO,    /* text; args are KEYWORDs with their defaults; body */
    SYNTAX_SNAPSHOT, /* text, body */
    SYNTAX_DOCS,     /* text, body */
    SYNTAX_OTHER,    /* a tag that is parsed and never run: text, subject, body */
    SYNTAX_BREAK,
    SYNTAX_CONTINUE,

    SYNTAX_LITERAL,   /* literal */
    SYNTAX_NAME,      /* text */
    SYNTAX_LIST,      /* args */
    SYNTAX_TUPLE,     /* args */
    SYNTAX_DICT,      /* args: keys and values in turn */
    SYNTAX_CAPTURE,   /* what the body writes */
    SYNTAX_ATTRIBUTE, /* subject.text */
    SYNTAX_ITEM,      /* subject[args] */
    SYNTAX_SLICE,     /* subject[three args] */
    SYNTAX_CALL,      /* subject(args) */
    SYNTAX_FILTER,    /* subject | text(args) */
    SYNTAX_TEST,      /* subject is text(args) */
    SYNTAX_NOT,       /* subject */
    SYNTAX_SIGN,      /* text subject */
    SYNTAX_BINARY,    /* subject text args */
    SYNTAX_COMPARE,   /* subject, then args that are KEYWORDs of a symbol and an operand */
    SYNTAX_CHOICE,    /* body if subject else otherwise */
    SYNTAX_WHERE,     /* subject if args */
    SYNTAX_KEYWORD,   /* text = subject; the text of a spread argument is * or ** */
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    int line;
    const char *text;
    Py literal;
    struct Syntax *subject, *args, *body, *otherwise;
    struct Syntax *next; /* in a body or a list of args */
} Syntax;

/* `*out` is the first statement, or NULL. The text starts on `line`. Errors are declines. */
MUST_USE Error *jinja_parse(Arena *arena, const char *text, size_t length, int line, Syntax **out);
/* Visits the node and all below it, but not its `next`. */
void syntax_walk(const Syntax *node, void (*visit)(void *context, const Syntax *node),
                 void *context);
