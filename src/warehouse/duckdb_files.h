/* Which files the embedded engine may read. */
#pragma once

#include "warehouse/driver.h"

/* A path or glob as SQL spells it, perhaps relative to the datasource's folder. */
typedef struct {
    const char *written;
    enum {
        WISH_OF_QUERY,   /* granted for tabular files inside the folder */
        WISH_OF_PROJECT, /* granted for data files anywhere */
        WISH_OF_CALLER,  /* granted */
    } origin;
} FileWish;
typedef VEC(FileWish) FileWishes;

/* Adds the quoted texts of the SQL that look like the path of a data file. */
void wishes_from_sql(Arena *arena, const char *sql, int origin, FileWishes *wishes);
/* Adds the paths that the wishes are granted. The connection must not be confined yet. */
MUST_USE Error *wishes_grant(Connection *connection, const FileWishes *wishes, Strings *allowed);
/* True if the relative path names one file from the working folder and another from `folder`. */
bool path_is_shadowed(Arena *arena, const char *folder, const char *written);
