#include "dbt/locate.h"

#include <ctype.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/text.h"

enum { CONTEXT_LINES = 2, CONTEXT_WIDTH = 200 };

/* The first group of the pattern's first match, or NULL. */
static const char *capture(Arena *arena, const char *pattern, const char *text)
{
    int problem;
    PCRE2_SIZE problem_at;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE,
                                     &problem, &problem_at, NULL);
    if (!code)
        bug("the pattern %s is broken", pattern);
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
    bool found = pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL) > 1;
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(match);
    const char *group = found ? arena_strndup(arena, text + span[2], span[3] - span[2]) : NULL;
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return group;
}

static int captured_number(Arena *arena, const char *pattern, const char *text)
{
    const char *digits = capture(arena, pattern, text);
    int64_t number = 0;
    return digits && text_to_int(digits, &number) && number < INT32_MAX ? (int)number : 0;
}

const char *missing_column_in(Arena *arena, const char *message)
{
    return capture(arena,
                   "(?|Referenced column \"([^\"]+)\""                       /* DuckDB */
                   "|does not have a column named \"([^\"]+)\""              /* DuckDB */
                   "|column \"?(?:\\w+\\.)?([^\"\\s]+)\"? does not exist"    /* PostgreSQL */
                   "|invalid identifier '(?:\\w+\\.)?\"?([^'\"]+)"           /* Snowflake */
                   "|Unrecognized name: (\\w+)|Name (\\w+) not found inside" /* BigQuery */
                   "|with name (?:`\\w+`\\.)?`([^`]+)` cannot be resolved)", /* Spark */
                   message);
}

const char *missing_node_in(Arena *arena, const char *message)
{
    return capture(arena, "depends on a (?:node|source) named '([^']+)'", message);
}

Strings proposed_columns_in(Arena *arena, const char *message)
{
    const char *list = capture(arena, "Candidate bindings: (?:: )?(\".*\")", message);
    Strings quoted = text_split(arena, list ? list : "", "\""), names = {0};
    for (size_t i = 0; i < quoted.count; i++)
        if (!text_is(quoted.items[i], ", "))
            PUSH(arena, &names, quoted.items[i]);
    return names;
}

const char *file_named_in(Arena *arena, const char *message)
{
    return capture(arena,
                   "(?|\\(([^()\\n]+\\.(?:sql|py|ya?ml|csv|md))\\)"
                   "|Error reading [^:\\n]+: (.+?\\.ya?ml) - "
                   "|\\(([^()\\n]+\\.py), line \\d+\\)"
                   "|(?:given in|file at|encountered in|'path': ') ?(\\S+\\.ya?ml))",
                   message);
}

static int line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Of a needle's places, the one nearest the expected line or the next; with none expected, the
 * only one. */
static ptrdiff_t find_nearest(const char *text, const char *needle, bool as_word, int expected)
{
    size_t length = strlen(needle), places = 0;
    ptrdiff_t best = -1;
    int line = 1, best_distance = INT32_MAX;
    for (const char *at = text; length && *at; line += *at++ == '\n') {
        if (as_word ? strncasecmp(at, needle, length) != 0 || is_word_byte(at[length]) ||
                          (at > text && is_word_byte(at[-1]))
                    : strncmp(at, needle, length) != 0)
            continue;
        places++;
        int distance = line > expected ? line - expected - 1 : expected - line;
        if (distance < best_distance) {
            best_distance = distance;
            best = at - text;
        }
    }
    return expected || places == 1 ? best : -1;
}

/* The line of `compiled` that the engine's number stands for, if dbt put its one line of comment
 * in front of the statement. If it put that behind, the next line is meant. */
static int expected_line(Arena *arena, const char *message, const char *compiled,
                         const char *executed)
{
    int reported = captured_number(
        arena, "(?|^\\s*LINE (\\d+):|\\bline (\\d+)\\b| at \\[(\\d+):\\d+\\])", message);
    const char *body = text_trim(arena, compiled),
               *inside = executed ? strstr(executed, body) : NULL;
    if (!reported || !inside)
        return 0;
    int line = reported - 1 - line_at(executed, (size_t)(inside - executed)) +
               line_at(compiled, (size_t)(strstr(compiled, body) - compiled));
    return line < 1 ? 1 : line;
}

/* DuckDB and PostgreSQL quote the line, perhaps cut with dots, and put a caret below. */
static const char *quoted_line_in(Arena *arena, const char *message)
{
    return capture(arena, "^ *LINE \\d+: (?:\\.\\.\\.)? *(.*?) *(?:\\.\\.\\.)?\\r?$", message);
}

/* Whether the quote holds the whole line of the text at that offset. */
static bool quote_covers(Arena *arena, const char *quote, const char *text, size_t offset)
{
    while (offset && text[offset - 1] != '\n')
        offset--;
    const char *line = arena_strndup(arena, text + offset, strcspn(text + offset, "\n"));
    return strstr(quote, text_trim(arena, line));
}

static ptrdiff_t find_quoted_line(Arena *arena, const char *message, const char *compiled,
                                  int expected)
{
    const char *lead = capture(arena, "^( *LINE \\d+: (?:\\.\\.\\.)? *)", message);
    const char *quote = quoted_line_in(arena, message);
    const char *indent = capture(arena, "LINE \\d+: .*\\n( *)\\^", message);
    ptrdiff_t start = quote ? find_nearest(compiled, quote, false, expected) : -1;
    if (start < 0 || !indent || strlen(indent) < strlen(lead))
        return start;
    size_t column = strlen(indent) - strlen(lead);
    return start + (ptrdiff_t)(column < strlen(quote) ? column : 0);
}

ptrdiff_t locate_database_error(Arena *arena, const char *message, const char *compiled,
                                const char *executed)
{
    int expected = expected_line(arena, message, compiled, executed);
    ptrdiff_t offset = find_quoted_line(arena, message, compiled, expected);
    if (offset >= 0)
        return offset;
    const char *word = missing_column_in(arena, message);
    if (!word)
        word = capture(
            arena,
            "(?|at or near \"([^\"]+)\"|unexpected '([^']+)'|with name (\\w+) does not exist)",
            message);
    offset = word ? find_nearest(compiled, word, true, expected) : -1;
    /* A quote of other SQL, such as a hook's, is not about the model's use of the same word. */
    const char *quote = quoted_line_in(arena, message);
    return offset < 0 || !quote || strstr(compiled, quote) ||
                   quote_covers(arena, quote, compiled, (size_t)offset)
               ? offset
               : -1;
}

int locate_statement(Arena *arena, const char *message, const char *source)
{
    enum { TELLING_LENGTH = 12 };
    const char *quote = quoted_line_in(arena, message);
    /* From the first quoted name on, it may have been written by Jinja. */
    size_t literal = quote ? strcspn(quote, "\"") : 0;
    if (!quote || (quote[literal] && literal < TELLING_LENGTH))
        return 0;
    ptrdiff_t offset = find_nearest(source, arena_strndup(arena, quote, literal), false, 0);
    return offset < 0 ? 0 : line_at(source, (size_t)offset);
}

const char *ephemeral_at(Arena *arena, const char *compiled, size_t offset, size_t *start)
{
    const char *before = arena_strndup(arena, compiled, offset);
    const char *opening = capture(arena, "(?s)\\A(.*__dbt__cte__\\w+ as \\(\\n)", before);
    *start = opening ? strlen(opening) : 0;
    return opening ? capture(arena, "__dbt__cte__(\\w+) as \\(\\n\\z", opening) : NULL;
}

int locate_in_yaml(Arena *arena, const char *source, const Strings *names, const char *word)
{
    const char *at = source;
    for (size_t i = 0; i <= names->count; i++) {
        bool is_name = i < names->count;
        if (!is_name && !word)
            break;
        const char *wanted = is_name ? names->items[i] : word;
        const char *pattern = arena_printf(arena, "(?s)\\A(.*?%s\\Q%s\\E(?![\\w.-]))",
                                           is_name ? "\\bname[\"']?: *[\"']?"
                                                   : "(?:- +|[\\[,{]\\s*)[\"']?(?:\\w+\\.)?",
                                           text_replace(arena, wanted, "\\E", "\\E\\\\E\\Q"));
        const char *passed = capture(arena, pattern, at);
        if (!passed)
            return 0;
        at += strlen(passed);
    }
    return line_at(source, (size_t)(at - source));
}

int locate_undecodable(Arena *arena, const char *message, const char *source)
{
    const char *byte = capture(arena, "codec can't decode byte 0x(\\w\\w) in position", message);
    size_t at = (size_t)captured_number(arena, "in position (\\d+)", message);
    return byte && at < strlen(source) && (unsigned char)source[at] == strtol(byte, NULL, 16)
               ? line_at(source, at)
               : 0;
}

static int line_of_word(const char *source, const char *word)
{
    ptrdiff_t offset = word ? find_nearest(source, word, true, 1) : -1;
    return offset < 0 ? 0 : line_at(source, (size_t)offset);
}

int locate_source_error(Arena *arena, const char *message, const char *source)
{
    /* dbt strips a file before it reads it. */
    int stripped = line_at(source, strspn(source, " \t\r\n")) - 1;
    int line = captured_number(
        arena,
        "(?|Syntax error near line (\\d+)|^\\s+line (\\d+)$|, line (\\d+), in model$"
        "|\\.py, line (\\d+)\\))",
        message);
    /* An error inside a macro counts from the macro's own first line. */
    if (line && !strstr(message, "> in macro") && !strstr(message, "Error in macro"))
        return line + stripped;
    const char *node = missing_node_in(arena, message);
    if (node) {
        const char *name = strrchr(node, '.') ? strrchr(node, '.') + 1 : node;
        line = line_of_word(source, arena_printf(arena, "'%s'", name));
        return line ? line : line_of_word(source, arena_printf(arena, "\"%s\"", name));
    }
    line = line_of_word(
        source,
        capture(arena, "(?|'(\\w+)' is undefined|Required var '(\\w+)'|not provided: '(\\w+)')",
                message));
    const char *called = capture(arena, " macro (\\w+) \\(.*\\n *> called by (?!macro)", message);
    line = line ? line : line_of_word(source, called);
    line = line ? line : locate_statement(arena, message, source);
    return line ? line : locate_undecodable(arena, message, source);
}

bool quotes_source(Arena *arena, const char *message, const char *source)
{
    const char *quote = capture(arena, "^\\s+line \\d+\\n\\s*(\\S.*?)\\s*$", message);
    int line = quote ? locate_source_error(arena, message, source) : 0;
    ptrdiff_t offset = line ? find_nearest(source, quote, false, line) : -1;
    return offset >= 0 && line_at(source, (size_t)offset) == line;
}

const char *lines_around(Arena *arena, const char *source, int line)
{
    Buf text = {.arena = arena};
    for (int number = 1; *source && number <= line + CONTEXT_LINES; number++) {
        size_t length = strcspn(source, "\n"),
               shown = length - (length && source[length - 1] == '\r');
        if (number >= line - CONTEXT_LINES)
            buf_printf(&text, "%c %4d | %.*s\n", number == line ? '>' : ' ', number,
                       (int)utf8_fit(source, shown, CONTEXT_WIDTH), source);
        source += length + (source[length] == '\n');
    }
    return buf_text(&text);
}
