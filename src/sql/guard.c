#include "sql/guard.h"

#include <string.h>

#include "base/nearest.h"
#include "base/text.h"
#include "base/word.h"
#include "sql/ast.h"

/* Java's change of case makes ASCII of these letters, so Spark reads ıdentifier as IDENTIFIER. */
static const char *folded(Arena *arena, const char *key)
{
    static const char *const LETTERS[][2] = {
        {"\u0130", "i"}, {"\u0131", "i"}, {"\u017F", "s"}, {"\u212A", "k"}};
    for (size_t i = 0; i < COUNT_OF(LETTERS); i++)
        if (strstr(key, LETTERS[i][0]))
            key = text_replace(arena, key, LETTERS[i][0], LETTERS[i][1]);
    return key;
}

static void check_function(SqlText *text, const Ast *name, const char *refused)
{
    if (refused && word_matches(refused, folded(text->arena, name->key)))
        sql_fail(text, ERR_FORBIDDEN, name->start,
                 "the function %s is not allowed in a read-only query: it has side effects, runs "
                 "other SQL or reads the server's files",
                 name->key);
}

static void check_table(SqlText *text, const Ast *table)
{
    const char *formats = text->syntax->file_formats,
               *first = folded(text->arena, table->first->key), *last = table->last->key;
    bool names_format = ast_count(table) == 2 && (word_in(formats, first) || strpbrk(first, ".-"));
    if ((formats && (names_format || strpbrk(last, "/:"))) ||
        word_in(text->syntax->file_views, last))
        sql_fail(text, ERR_FORBIDDEN, table->start,
                 "%.*s is not allowed in a read-only query: it names a file, not a table",
                 (int)(table->end - table->start), text->sql + table->start);
}

static bool names_data_file(Arena *arena, const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && word_is_plain(dot + 1) &&
           !word_in(" duckdb ddb db wal checkpoint recovery ", text_lower(arena, dot + 1));
}

/* The engine must be allowed its own file, whose bytes hold deleted rows too. */
static void check_path(SqlText *text, const Ast *path)
{
    if (path->kind == AST_GROUP && path->first && text->sql[path->start] == '[') {
        EACH_CHILD (item, path)
            if (item->kind != AST_WORD || !text_is(item->key, ","))
                check_path(text, item);
    } else if (path->kind != AST_LITERAL || !path->text || strchr(path->text, '\\')) {
        sql_fail(text, ERR_FORBIDDEN, path->start,
                 "a query may not read that: a path must be a plain string, or a list of them");
    } else if (!names_data_file(text->arena, path->text)) {
        sql_fail(
            text, ERR_FORBIDDEN, path->start,
            "a query may not read that: a path must end in a data file's extension, as in *.csv");
    }
}

static void check_tree(SqlText *text, const Ast *node)
{
    if (node->kind == AST_CALL && word_matches(text->syntax->file_readers, node->key)) {
        const Ast *path =
            node->first && node->first->kind == AST_NAMES ? node->first->next : node->first;
        if (path)
            check_path(text, path);
    }
    if (node->kind == AST_CALL || (node->kind == AST_TYPE && node->first))
        check_function(text, node, text->syntax->refused);
    else if (node->kind == AST_FIELD)
        check_function(text, node, text->syntax->refused_fields);
    else if (node->kind == AST_COLUMN)
        for (const Ast *name = node->first->next; name; name = name->next)
            check_function(text, name, text->syntax->refused_fields);
    else if (node->kind == AST_TABLE)
        check_table(text, node);
    EACH_CHILD (child, node)
        check_tree(text, child);
}

static bool is_limited(const Ast *query)
{
    const Ast *inner = ast_child(query, AST_QUERY);
    return ast_child(query, AST_LIMIT) || ast_child(ast_child(query, AST_SELECT), AST_LIMIT) ||
           (inner && is_limited(inner));
}

Error *sql_guard(Arena *arena, const char *adapter, const char *sql, Statement *out)
{
    AUTO(arena_release) Arena scratch = {0};
    SqlText text = {.arena = &scratch, .syntax = syntax_of(adapter), .sql = sql, .wary = true};
    const Ast *statement = sql_parse(&text);
    if (!text.error)
        check_tree(&text, statement);
    if (text.error)
        return hint(error_copy(arena, text.error),
                    text.error->code == ERR_INVALID
                        ? "Check the syntax there. SQL that plumbline cannot parse is not run."
                        : "Send one SELECT that only reads. To change data, use a dbt model.");
    *out = (Statement){
        .kind = statement->kind == AST_QUERY         ? STATEMENT_QUERY
                : text_is(statement->key, "explain") ? STATEMENT_EXPLAIN
                                                     : STATEMENT_DESCRIBE,
        .text = arena_strndup(arena, sql, statement->end),
        .limited = statement->kind == AST_QUERY && is_limited(statement),
    };
    return NULL;
}

typedef struct {
    Arena *arena;
    const char *sql, *wanted;
    Strings seen;
} Preview;

/* The query's WITH clause as far as one of its CTEs, or nothing. */
static const char *with_through(const Preview *preview, const Ast *with, const Ast *cte)
{
    return cte ? arena_printf(preview->arena, "%.*s\n", (int)(cte->end - with->start),
                              preview->sql + with->start)
               : "";
}

static const char *preview_in(Preview *preview, const Ast *query);

/* Looks inside a query that can see the CTEs of `with` as far as `visible`. */
static const char *preview_below(Preview *preview, const Ast *inner, const Ast *with,
                                 const Ast *visible)
{
    const char *found = inner ? preview_in(preview, inner) : NULL;
    return found && visible ? arena_printf(preview->arena, "%sselect * from (\n%s\n) as preview",
                                           with_through(preview, with, visible), found)
                            : found;
}

static const char *preview_in(Preview *preview, const Ast *query)
{
    const Ast *with = ast_child(query, AST_WITH), *before = NULL;
    EACH_CHILD (cte, with) {
        const Ast *name = cte->first;
        if (text_is_nocase(name->text, preview->wanted))
            return arena_printf(preview->arena, "%sselect * from %.*s",
                                with_through(preview, with, with->key ? with->last : cte),
                                (int)(name->end - name->start), preview->sql + name->start);
        PUSH(preview->arena, &preview->seen, name->text);
    }
    EACH_CHILD (cte, with) {
        const char *found = preview_below(preview, cte->last, with, before);
        if (found)
            return found;
        before = cte;
    }
    return preview_below(preview, ast_child(query, AST_QUERY), with, before);
}

Error *sql_preview_cte(Arena *arena, const char *adapter, const char *sql, const char *cte,
                       const char **out)
{
    SqlText text = {.arena = arena, .syntax = syntax_of(adapter), .sql = sql};
    const Ast *query = sql_parse(&text);
    TRY(text.error);
    Preview preview = {.arena = arena, .sql = sql, .wanted = cte};
    *out = preview_in(&preview, query);
    if (*out)
        return NULL;
    return hint(fail(arena, ERR_NOT_FOUND, "there is no CTE named %s", cte),
                preview.seen.count ? nearest_hint(arena, cte, &preview.seen)
                                   : "The query has no WITH clause.");
}

const char *sql_without_comments(Arena *arena, const char *adapter, const char *sql)
{
    AUTO(arena_release) Arena scratch = {0};
    Tokens tokens =
        sql_lex(&(SqlText){.arena = &scratch, .syntax = syntax_of(adapter), .sql = sql});
    char *bare = arena_strdup(arena, sql);
    for (size_t i = 0, at = 0; i < tokens.count; at = tokens.items[i++].end)
        for (; tokens.items[i].type == TOKEN_END ? sql[at] != 0 : at < tokens.items[i].start; at++)
            bare[at] = sql[at] == '\n' ? '\n' : ' ';
    return bare;
}

bool sql_ends_with_semicolon(Arena *arena, const char *adapter, const char *sql)
{
    if (!strchr(sql, ';'))
        return false;
    Tokens tokens = sql_lex(&(SqlText){.arena = arena, .syntax = syntax_of(adapter), .sql = sql});
    return tokens.count > 1 && text_is(tokens.items[tokens.count - 2].key, ";");
}
