#include "warehouse/duckdb_files.h"

#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

/* JSON and text may as well be a key file or a log, so the project must name them itself. */
static bool is_data_name(Arena *arena, const char *path, bool named_by_project)
{
    static const char *const TABULAR[] = {".csv", ".tsv", ".psv", ".parquet", ".jsonl", ".ndjson"};
    static const char *const DOUBTFUL[] = {".json", ".geojson", ".txt", ".dat", ".tbl"};
    char *name = text_lower(arena, path_name(path));
    if (text_ends(name, ".gz") || text_ends(name, ".zst"))
        *strrchr(name, '.') = '\0';
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(TABULAR); i++)
        known |= text_ends(name, TABULAR[i]);
    for (size_t i = 0; named_by_project && i < COUNT_OF(DOUBTFUL); i++)
        known |= text_ends(name, DOUBTFUL[i]);
    return known && name[0] != '.';
}

static bool is_glob(const char *path)
{
    return strpbrk(path, "*?[") != NULL;
}

/* Pairs no quotes, so that an apostrophe in a comment hides nothing. */
void wishes_from_sql(Arena *arena, const char *sql, int origin, FileWishes *wishes)
{
    for (const char *open = strpbrk(sql, "'\""); open; open = strpbrk(open + 1, "'\"")) {
        size_t length = strcspn(open + 1, *open == '"' ? "\"\n" : "'\n");
        if (open[length + 1] != *open)
            continue;
        const char *text = arena_strndup(arena, open + 1, length);
        if (is_data_name(arena, text, true) || text_ends(text, "/*"))
            PUSH(arena, wishes, (FileWish){text, origin});
    }
}

static bool lies_openly_in(const char *folder, const char *path)
{
    const char *rest = folder ? path_below(folder, path) : NULL;
    return rest && rest[0] != '.' && !strstr(rest, "/.");
}

/* Judged by where links lead. */
static bool may_read(Arena *arena, const char *folder, const FileWish *wish, const char *path)
{
    if (wish->origin == WISH_OF_CALLER)
        return true;
    const char *real = path_real(arena, path);
    if (wish->origin == WISH_OF_PROJECT)
        return is_data_name(arena, real ? real : path, true);
    return real ? is_data_name(arena, real, false) && lies_openly_in(path_real(arena, folder), real)
                : is_data_name(arena, path, false);
}

bool path_is_shadowed(Arena *arena, const char *folder, const char *written)
{
    const char *from_here = path_real(arena, path_absolute(arena, NULL, written));
    return from_here &&
           !text_is(from_here, path_real(arena, path_absolute(arena, folder, written)));
}

static Error *grant_matches(Connection *connection, const FileWish *wish, const char *pattern,
                            Strings *allowed)
{
    Arena *arena = connection->call->arena;
    QueryResult matches;
    TRY(query_rows(connection, SQL(arena, "FROM glob({})", sql_string(arena, pattern)), SIZE_MAX,
                   &matches));
    EACH_ITEM (row, matches.rows) {
        const char *path = yyjson_mut_get_str(yyjson_mut_arr_get_first(row));
        if (may_read(arena, connection->source.folder, wish, path))
            PUSH(arena, allowed, path);
    }
    return NULL;
}

static Error *grant(Connection *connection, const FileWish *wish, Strings *allowed)
{
    Arena *arena = connection->call->arena;
    const char *folder = connection->source.folder;
    const char *path = path_absolute(arena, folder, wish->written);
    if (strstr(wish->written, "://") ||
        (wish->origin == WISH_OF_QUERY && !lies_openly_in(folder, path)))
        return NULL;
    if (is_glob(path) && !is_file(path))
        TRY(grant_matches(connection, wish, path, allowed));
    else if (!may_read(arena, folder, wish, path))
        return NULL;
    PUSH(arena, allowed, path);
    /* DuckDB tries a relative path from the working folder before its file_search_path. That
     * first try must be allowed, and must find nothing else. */
    if (!path_is_shadowed(arena, folder, wish->written))
        PUSH(arena, allowed, path_absolute(arena, NULL, wish->written));
    return NULL;
}

Error *wishes_grant(Connection *connection, const FileWishes *wishes, Strings *allowed)
{
    Arena *arena = connection->call->arena;
    Map seen = {0};
    for (size_t i = 0; i < wishes->count; i++) {
        const FileWish *wish = &wishes->items[i];
        if (map_add(arena, &seen, arena_printf(arena, "%d%s", wish->origin, wish->written)))
            TRY(grant(connection, wish, allowed));
    }
    return NULL;
}
