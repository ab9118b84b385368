/* What reads a table without being its child in the graph of lineage. */
#pragma once

#include "analysis/lineage.h"

typedef enum {
    READER_SPELT_OUT, /* SQL that writes the table's name in place of ref() or source() */
    READER_HOOK,
    READER_UNIT_TEST,
    READER_SEMANTIC_MODEL,
} ReaderKind;

typedef struct {
    ReaderKind kind;
    const char *name, *file;
    const LineageNode *table;
    const char *text; /* in which the columns that it reads are words */
} SideReader;
typedef VEC(SideReader) SideReaders;

/* Of those tables, which may be of another revision of the project. */
SideReaders side_readers(Arena *arena, Lineage *lineage, const LineageNodes *tables);
/* A sentence on what lineage does not follow, for one that is spelt out or a hook. */
const char *side_reader_doubt(Arena *arena, const SideReader *reader);
/* Whether the text starts with a ref() or source() of that node. */
bool call_names_node(Arena *arena, const char *call, const ProjectNode *node);
/* The pre-hooks and post-hooks of a node, as one text. */
const char *node_hooks(Arena *arena, const ProjectNode *node);
