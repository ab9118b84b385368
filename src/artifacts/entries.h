/* Reads an artifact entry by entry, so that no tree of the whole file is ever built. Private to
 * this folder. */
#pragma once

#include "artifacts/snapshot.h"

/* Python writes NaN and Infinity, and integers of any length. */
#define ARTIFACT_SYNTAX (YYJSON_READ_ALLOW_INF_AND_NAN | YYJSON_READ_BIGNUM_AS_RAW)

/* One member or item of a top-level object or array, or one top-level scalar. */
typedef struct {
    const char *section; /* the top-level key */
    const char *key;     /* NULL for an item or a scalar */
    yyjson_val *value;   /* like the two above, it lasts only for the visit */
    JsonSpan span;
    const char *copy; /* of the span, where `value` was parsed; its strings point into it */
} Entry;

typedef void EntryVisitor(void *context, const Entry *entry);

/* Checks all of the text, which must be one JSON object and be followed by zero bytes. An error
 * gives the cause and its byte. */
MUST_USE Error *entries_read(Arena *arena, JsonSpan file, EntryVisitor *visit, void *context);

/* A stretch of a file, up to the next one. All but the first start at a guess. */
typedef struct {
    size_t start;        /* where the key of an entry may begin */
    const char *section; /* and what it would lie in */
    void *context;
} Stretch;

/* As entries_read(), on several threads. A guess is proved when the stretch before it arrives at
 * that very place. If one is not, `proved` is false and what the visitors gathered is worthless. */
MUST_USE Error *entries_read_stretches(Arena *arena, JsonSpan file, EntryVisitor *visit,
                                       const Stretch *stretches, size_t count, bool *proved);

/* A string of the entry, unterminated: in the file's own text unless it has escapes. */
JsonSpan entry_string(Arena *arena, const Entry *entry, yyjson_val *string);
/* A copy of a string's bytes that a NUL among them cannot cut short; NULL if it is empty. */
const char *text_whole(Arena *arena, const char *bytes, size_t length);
/* The same of a value. A number gives its digits, and any other type NULL. */
const char *value_text(Arena *arena, yyjson_val *value);
const char *member_text(Arena *arena, yyjson_val *object, const char *key);
double member_number(yyjson_val *object, const char *key);  /* NAN unless it is a finite number */
bool names_include(const Strings *names, const char *name); /* ignoring case */

/* Keeps one copy of each of the strings that many entries share. */
typedef struct {
    Arena *arena;
    Map known;
} TextPool;

const char *pool_text(TextPool *pool, const char *bytes, size_t length); /* NULL if empty */
const char *pool_value(TextPool *pool, yyjson_val *value);
