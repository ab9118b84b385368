/* Matches each line of compiled SQL with the line of the template whose literal text it holds. */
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
    bool writes;    /* it has an expression, which may write anything */
} TemplateLine;
typedef VEC(TemplateLine) TemplateLines;

static TemplateLine *line_numbered(Arena *arena, TemplateLines *lines, int number)
{
    if (!lines->count || lines->items[lines->count - 1].number != number)
        PUSH(arena, lines, (TemplateLine){number});
    return &lines->items[lines->count - 1];
}

static void add_text(Arena *arena, TemplateLines *lines, const char *text, int number)
{
    for (const char *end = text; *text; text = end + !!*end, number++) {
        end = text + strcspn(text, "\n");
        const char *piece = text_trim(arena, arena_strndup(arena, text, (size_t)(end - text)));
        if (!*piece)
            continue;
        TemplateLine *line = line_numbered(arena, lines, number);
        PUSH(arena, &line->pieces, piece);
        line->length += strlen(piece);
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

/* The best match; of equals, the nearest ahead, and then the nearest behind, as in a loop. */
static size_t best_line(const TemplateLines *lines, size_t current, bool started, const char *text)
{
    size_t length = strlen(text), next = current + started, best = SIZE_MAX, best_score = 0;
    size_t ahead = lines->count - next;
    for (size_t step = 0; step < lines->count && best_score <= length * 2; step++) {
        size_t at = step < ahead ? next + step : next - 1 - (step - ahead);
        if ((at > next ? at - next : next - at) > SEARCHED_LINES)
            continue;
        const TemplateLine *line = &lines->items[at];
        if (line->length * 2 < best_score || (!line->writes && line->length * 2 <= length))
            continue; /* it cannot win */
        size_t score = likeness(line, text, length);
        bool expected = at == next || (at == current && line->writes);
        if (score > best_score && (expected || score >= 2 * TELLING_LENGTH)) {
            best = at;
            best_score = score;
        }
    }
    if (best != SIZE_MAX)
        return best;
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
        end = at + strcspn(at, "\n");
        const char *foreign = after_ephemeral(at, end);
        const char *text = text_trim(&scratch, arena_strndup(&scratch, at, (size_t)(end - at)));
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
