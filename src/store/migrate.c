/* Applies each file of src/store/migrations once, in the order of their names. */
#include <string.h>

#include "base/clock.h"
#include "base/embedded.h"
#include "base/text.h"
#include "store/database.h"

#define FOLDER "src/store/migrations/"

typedef VEC(const EmbeddedFile *) Migrations;

static void statement_close(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static Error *first_column(Arena *arena, sqlite3 *handle, const char *sql, Strings *out)
{
    AUTO(statement_close) sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(handle, sql, -1, &statement, NULL);
    while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW)
        PUSH(arena, out, arena_strdup(arena, (const char *)sqlite3_column_text(statement, 0)));
    return status == SQLITE_DONE ? NULL : database_error(arena, handle);
}

static Error *find_pending(Arena *arena, sqlite3 *handle, Migrations *pending)
{
    Strings tables = {0}, applied = {0};
    TRY(first_column(arena, handle, "SELECT name FROM sqlite_schema WHERE type = 'table'",
                     &tables));
    if (strings_have(&tables, "migration"))
        TRY(first_column(arena, handle, "SELECT '" FOLDER "' || name FROM migration", &applied));
    else if (tables.count)
        return hint(fail(arena, ERR_CONFIG, "%s is not plumbline's store", home_database_path()),
                    "Set PLUMBLINE_HOME to another folder.");
    for (size_t i = 0; i < applied.count; i++)
        if (!embedded_file(applied.items[i]))
            return hint(fail(arena, ERR_CONFIG, "the store %s was written by a newer plumbline",
                             home_database_path()),
                        "Upgrade plumbline, or set PLUMBLINE_HOME to another folder.");
    *pending = (Migrations){0};
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (text_starts(file->path, FOLDER) && !strings_have(&applied, file->path))
            PUSH(arena, pending, file);
    return NULL;
}

/* When several processes create the store at once, SQLite refuses this without waiting. */
static Error *enter_wal_mode(Arena *arena, sqlite3 *handle)
{
    for (double deadline = clock_steady() + 30;; clock_sleep(0.002)) {
        Error *error = database_script(arena, handle, "PRAGMA journal_mode = WAL");
        if (!error || sqlite3_errcode(handle) != SQLITE_BUSY || clock_steady() > deadline)
            return error;
    }
}

/* On an error the caller closes the connection, which rolls back. */
Error *database_migrate(Arena *arena, sqlite3 *handle)
{
    Migrations pending = {0};
    TRY(find_pending(arena, handle, &pending));
    TRY(enter_wal_mode(arena, handle)); /* a restored backup is not in it yet */
    if (!pending.count)
        return NULL;
    TRY(database_script(arena, handle,
                        "BEGIN IMMEDIATE;"
                        "CREATE TABLE IF NOT EXISTS migration (name TEXT PRIMARY KEY)"));
    TRY(find_pending(arena, handle, &pending)); /* another process may have been first */
    for (size_t i = 0; i < pending.count; i++) {
        TRY(database_script(arena, handle, pending.items[i]->text));
        TRY(database_script(arena, handle,
                            arena_printf(arena, "INSERT INTO migration VALUES ('%s')",
                                         pending.items[i]->path + strlen(FOLDER))));
    }
    return database_script(arena, handle, "COMMIT");
}
