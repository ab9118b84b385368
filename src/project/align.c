/* Matches each line of compiled SQL with the line of the template whose literal text it holds. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "project/jinja/lexer.h"
#include "project/render.h"
#include "project/sql_text.h"

/* Text this short, such as a comma, is evidence only where it is expected. */
enum { TELLING_LENGTH = 6, SEARCHED_LINES = 2000 };

typedef struct {
    int number;
    Strings pieces; /* its literal text, between tags */
    size_t length;  /* of the pieces together */
    uint64_t pairs; /* the letter_pairs that all its pieces have; every bit if it has none */
    bool writes;    /* it has an expression, which may write anything */
} TemplateLine;
typedef VEC(TemplateLine) TemplateLines;

static TemplateLine *line_numbered(Arena *arena, TemplateLines *lines, int number)
{
    if (!lines->count || lines->items[lines->count - 1].number != number)
        PUSH(arena, lines, (TemplateLine){number, .pairs = UINT64_MAX});
    return &lines->items[lines->count - 1];
}

/* A bit for each two letters in a row. A text can hold a piece only if it has all of its bits. */
static uint64_t letter_pairs(const char *text)
{
    uint64_t pairs = 0;
    for (const unsigned char *at = (const unsigned char *)text; at[0] && at[1]; at++)
        pairs |= (uint64_t)1 << ((at[0] * 5 + at[1]) & 63);
    return pairs;
}

static const char *trimmed(Arena *arena, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : "";
}

static void add_text(Arena *arena, TemplateLines *lines, const char *text, int number)
{
    for (const char *end = text; *text; text = end + !!*end, number++) {
        end = strchrnul(text, '\n');
        const char *piece = trimmed(arena, text, end);
        if (!*piece)
            continue;
        TemplateLine *line = line_numbered(arena, lines, number);
        PUSH(arena, &line->pieces, piece);
        line->length += strlen(piece);
        line->pairs &= letter_pairs(piece);
    }
}

static TemplateLines template_lines(Arena *arena, const char *source)
{
    TemplateLines lines = {0};
    Lexemes lexemes = {0};
    if (jinja_lex(arena, arena, source, strlen(source), 1, &lexemes))
        return lines;
    for (const Lexeme *at = lexemes.items; at < lexemes.items + lexemes.count; at++) {
        if (at->kind == LEXEME_TEXT)
            add_text(arena, &lines, at->text, at->line);
        else if (at->kind == LEXEME_OPEN_OUTPUT && !text_is(at[1].text, "config"))
            line_numbered(arena, &lines, at->line)->writes = true;
    }
    return lines;
}

/* Twice the length of the line's pieces that the text holds in order, so that 1 more can mark a
 * perfect match. A line without an expression must be there whole. */
static size_t likeness(const TemplateLine *line, const char *text, size_t length)
{
    size_t matched = 0;
    for (size_t i = 0; i < line->pieces.count; i++) {
        const char *piece = line->pieces.items[i], *found = strstr(text, piece);
        if (found) {
            matched += strlen(piece);
            text = found + strlen(piece);
        }
    }
    if (!line->writes && matched * 2 <= length)
        return 0;
    return matched * 2 + (matched == length);
}

typedef struct {
    const char *text;
    size_t length, best, score;
} Match;

/* True if no line can do better. */
static bool try_line(Match *match, const TemplateLines *lines, size_t at, bool expected)
{
    const TemplateLine *line = &lines->items[at];
    if (line->length * 2 < match->score || (!line->writes && line->length * 2 <= match->length))
        return false; /* it cannot win */
    size_t score = likeness(line, match->text, match->length);
    if (score > match->score && (expected || score >= 2 * TELLING_LENGTH)) {
        match->best = at;
        match->score = score;
    }
    return match->score > match->length * 2;
}

/* The best match; of equals, the nearest ahead, and then the nearest behind, as in a loop. */
static size_t best_line(const TemplateLines *lines, size_t current, bool started, const char *text)
{
    Match match = {text, strlen(text), SIZE_MAX};
    uint64_t absent = ~letter_pairs(text);
    size_t next = current + started, first = next > SEARCHED_LINES ? next - SEARCHED_LINES : 0;
    size_t end = lines->count - next > SEARCHED_LINES ? next + SEARCHED_LINES : lines->count;
    for (size_t at = next; at < end; at++)
        if (!(lines->items[at].pairs & absent) && try_line(&match, lines, at, at == next))
            return at;
    for (size_t at = next; at-- > first;)
        if (!(lines->items[at].pairs & absent) &&
            try_line(&match, lines, at, at == current && lines->items[at].writes))
            return at;
    if (match.best != SIZE_MAX)
        return match.best;
    /* What matches nothing was written by the expression at hand, or by the next one. */
    for (size_t at = next; at < lines->count && at < next + 3; at++)
        if (lines->items[at].writes && !(lines->items[current].writes && lines->items[at].length))
            return lines->items[current].writes && !lines->items[current].length ? current : at;
    return current;
}

/* The end of the definition of an ephemeral parent that dbt put on this line, or NULL. */
static const char *after_ephemeral(const char *line, const char *end)
{
    if (end - line < 5 || strncmp(end - 5, " as (", 5) != 0 ||
        !memmem(line, (size_t)(end - line), " __dbt__cte__", 13))
        return NULL;
    int depth = 1;
    for (; *end && depth; end = sql_text_step(end))
        depth += (*end == '(') - (*end == ')');
    return end;
}

Rendered render_align(Arena *arena, const char *source, const char *compiled)
{
    AUTO(arena_release) Arena scratch = {0};
    TemplateLines lines = template_lines(&scratch, source);
    Rendered rendered = {compiled};
    size_t current = 0;
    bool started = false;
    for (const char *at = compiled, *end; lines.count && *at; at = end + (*end == '\n')) {
        end = strchrnul(at, '\n');
        const char *foreign = after_ephemeral(at, end);
        const char *text = trimmed(&scratch, at, end);
        if (foreign) {
            end = foreign + (*foreign == ',');
        } else if (*text) {
            current = best_line(&lines, current, started, text);
            started = true;
        }
        PUSH(arena, &rendered.spans,
             (RenderSpan){(size_t)(at - compiled), foreign ? 0 : lines.items[current].number});
    }
    return rendered;
}
