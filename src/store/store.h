/* The store: one SQLite file, opened at first use, with a connection for each thread.
 *
 * A statement is a literal, and its values are bound by name:
 *
 *     :name       the call's argument of that name (NULL if absent)
 *     $1, $2...   the texts that follow the statement (NULL is allowed)
 *     $name       that member of `fields`, in the _with forms (NULL if absent)
 *     @user       the caller's user id          @admin    1 if the caller is an admin
 *     @now        the time, as time_iso()       @process  this process, for process_alive(n)
 *
 * A boolean binds as 0 or 1, an array or an object as JSON text. uuid() makes an id. Column names
 * become the keys of a row; `x AS [x:bool]` and `x AS [x:json]` give the types that SQLite lacks.
 */
#pragma once

#include "base/call.h"

/* Runs a statement for its effect. */
#define store_exec(call, ...) store_exec_with(call, NULL, __VA_ARGS__)
/* The same for progress, or a trace that reading leaves. Outside a transaction it does not wait for
 * the disk, so a power cut may lose it. */
#define store_note(call, ...) store_note_with(call, NULL, __VA_ARGS__)
/* The first row as an object, or NULL if there is none. */
#define store_row(call, out, ...) store_row_with(call, out, NULL, __VA_ARGS__)
/* An array of objects. */
#define store_rows(call, out, ...) store_rows_with(call, out, NULL, __VA_ARGS__)
/* The first column of the first row as an int64_t; 0 if there is none. */
#define store_int(call, out, ...) store_query_int(call, out, STORE_STATEMENT(NULL, __VA_ARGS__))

#define store_exec_with(call, fields, ...)                                                         \
    store_query(call, NULL, STORE_STATEMENT(fields, __VA_ARGS__))
#define store_note_with(call, fields, ...)                                                         \
    store_query_note(call, STORE_STATEMENT(fields, __VA_ARGS__))
#define store_rows_with(call, out, fields, ...)                                                    \
    store_query(call, out, STORE_STATEMENT(fields, __VA_ARGS__))
#define store_row_with(call, out, fields, ...)                                                     \
    store_query_row(call, out, STORE_STATEMENT(fields, __VA_ARGS__))

typedef struct {
    const Json *fields;
    const char *const *texts; /* the SQL, then $1, $2... */
    size_t count;
} StoreStatement;
#define STORE_STATEMENT(fields, ...)                                                               \
    ((StoreStatement){fields, (const char *[]){"" __VA_ARGS__},                                    \
                      COUNT_OF(((const char *[]){__VA_ARGS__}))})

MUST_USE Error *store_query(Call *call, Json **rows, StoreStatement statement);
MUST_USE Error *store_query_note(Call *call, StoreStatement statement);
MUST_USE Error *store_query_row(Call *call, Json **row, StoreStatement statement);
MUST_USE Error *store_query_int(Call *call, int64_t *number, StoreStatement statement);
/* The rows that this thread's last INSERT, UPDATE or DELETE changed. */
int64_t store_changes(void);

/* AUTO(txn_close) Txn txn = {0}; rolls back unless committed. Transactions nest. Never hold one
 * across a dbt, warehouse or network call. */
typedef struct {
    Call *call; /* NULL unless open */
    bool nested;
} Txn;
MUST_USE Error *txn_begin(Call *call, Txn *txn);
/* Several reads that see one state. It needs no commit, and nothing may write inside it. */
MUST_USE Error *txn_begin_read(Call *call, Txn *txn);
MUST_USE Error *txn_commit(Txn *txn);
void txn_close(Txn *txn);

/* Without PLUMBLINE_HOME each project has a store of its own. `project_folder` gives the project's
 * folder, or NULL outside any; it is asked once, at first use. Call this before any thread starts.
 */
void store_set_project_finder(const char *(*project_folder)(Arena *arena));
/* The store's folder. It is not created. */
const char *store_home(void);
/* Creates that folder, private to the user, for whoever keeps files of their own in it. */
MUST_USE Error *store_home_create(Arena *arena);
/* Lets a reader that would find nothing avoid creating the store. */
bool store_exists(void);
/* Closes this thread's connection, as the end of any thread but the main one does. */
void store_close(void);
/* Writes a consistent, private copy of the store to a new file: all of it, or nothing. */
MUST_USE Error *store_backup(Call *call, const char *path, int64_t *bytes);
