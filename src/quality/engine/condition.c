/* row_condition: comparisons of a column with a value, joined by & and |. Great Expectations writes
 * col("a") > 1 and pandas a > 1; SQL's a > 1 AND b IS NOT NULL reads the same. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "quality/engine/trial.h"

enum { DEEPEST = 50 };

typedef struct {
    Trial *trial; /* NULL if only the names are wanted */
    Arena *arena;
    JsonDoc *doc;
    const char *start, *at;
    Strings *names;
    int depth;
} Parser;

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (signed char)byte < 0;
}

static bool accept(Parser *parser, const char *word)
{
    size_t length = strlen(word);
    parser->at += strspn(parser->at, " \t\r\n");
    if (strncasecmp(parser->at, word, length) != 0 ||
        (length && is_name_byte(word[length - 1]) && is_name_byte(parser->at[length])))
        return false;
    parser->at += length;
    return true;
}

static Error *expected(const Parser *parser, const char *what)
{
    return hint(fail(parser->arena, ERR_INVALID, "row_condition needs %s at character %zu", what,
                     (size_t)(parser->at - parser->start) + 1),
                "Write it like: status == 'paid' & amount > 0");
}

static const char *quoted_text(Parser *parser)
{
    accept(parser, "");
    char quote = *parser->at;
    if (!quote || !strchr("'\"`", quote))
        return NULL;
    Buf text = {.arena = parser->arena};
    for (const char *at = parser->at + 1; *at; at++) {
        if (*at == quote && *++at != quote) {
            parser->at = at;
            return buf_text(&text);
        }
        buf_putc(&text, *at);
    }
    return NULL;
}

static const char *column_name(Parser *parser)
{
    bool wrapped = accept(parser, "col(");
    const char *name = quoted_text(parser), *start = parser->at;
    if (wrapped)
        return accept(parser, ")") ? name : NULL;
    while (!name && is_name_byte(*parser->at))
        parser->at++;
    return parser->at > start ? arena_strndup(parser->arena, start, (size_t)(parser->at - start))
                              : name;
}

static Json *value(Parser *parser)
{
    bool wrapped = accept(parser, "date(");
    const char *text = quoted_text(parser);
    if (text)
        return !wrapped || accept(parser, ")") ? json_string(parser->doc, text) : NULL;
    bool truth = accept(parser, "true");
    if (truth || accept(parser, "false"))
        return yyjson_mut_bool(parser->doc, truth);
    size_t length = strspn(parser->at, "+-.0123456789eE");
    Json *number = NULL;
    if (wrapped || json_parse(parser->doc, parser->at, length, &number))
        return NULL;
    parser->at += length;
    return number;
}

static const char *comparison_operator(Parser *parser)
{
    static const char *const SPELLINGS[][2] = {{".notnull()", "{} IS NOT NULL"},
                                               {"is not null", "{} IS NOT NULL"},
                                               {".isnull()", "{} IS NULL"},
                                               {"is null", "{} IS NULL"},
                                               {"==", "{} = {}"},
                                               {"!=", "{} <> {}"},
                                               {"<>", "{} <> {}"},
                                               {"<=", "{} <= {}"},
                                               {">=", "{} >= {}"},
                                               {"=", "{} = {}"},
                                               {"<", "{} < {}"},
                                               {">", "{} > {}"}};
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (accept(parser, SPELLINGS[i][0]))
            return SPELLINGS[i][1];
    return NULL;
}

static Error *bind(Trial *trial, const char *name, const char *template, const Json *operand,
                   const Sql **out)
{
    Field field;
    const Sql *literal = NULL;
    TRY(trial_field(trial, &trial->target->whole, name, &field));
    bool orders = !strstr(template, " = ") && !strstr(template, "<>");
    if (operand && (orders || field.untyped))
        field = field_facing_value(trial, field, operand);
    if (operand && !(orders && field.kind == TYPE_TEXT && json_is_number(operand)))
        literal = field_literal(trial, &field, operand);
    if (operand && !literal)
        return field_unfit(trial, &field, "the value in row_condition");
    *out = sql_fill(trial->arena, template, (const Sql *[]){field.value, literal, NULL});
    return NULL;
}

static Error *alternatives(Parser *parser, const Sql **out);

static Error *clause(Parser *parser, const Sql **out)
{
    if (accept(parser, "(")) {
        if (++parser->depth > DEEPEST)
            return expected(parser, "fewer parentheses");
        TRY(alternatives(parser, out));
        parser->depth--;
        return accept(parser, ")") ? NULL : expected(parser, "a closing parenthesis");
    }
    const char *name = column_name(parser);
    if (!name)
        return expected(parser, "a column");
    const char *template = comparison_operator(parser);
    if (!template)
        return expected(parser, "a comparison");
    Json *operand = NULL;
    if (!strstr(template, "NULL") && !(operand = value(parser)))
        return expected(parser, "a value");
    PUSH(parser->arena, parser->names, name);
    *out = SQL(parser->arena, "TRUE");
    return parser->trial ? bind(parser->trial, name, template, operand, out) : NULL;
}

static Error *alternatives(Parser *parser, const Sql **out)
{
    SqlList any = {0};
    do {
        SqlList all = {0};
        do {
            TRY(clause(parser, out));
            PUSH(parser->arena, &all, *out);
        } while (accept(parser, "&") || accept(parser, "and"));
        PUSH(parser->arena, &any, SQL_JOIN(parser->arena, " AND ", &all));
    } while (accept(parser, "|") || accept(parser, "or"));
    *out = SQL(parser->arena, "({})", SQL_JOIN(parser->arena, " OR ", &any));
    return NULL;
}

static Error *parse(Parser *parser, const Sql **out)
{
    TRY(alternatives(parser, out));
    return *parser->at ? expected(parser, "& or |") : NULL;
}

Error *condition_columns(Call *call, const char *text, Strings *names)
{
    return parse(&(Parser){NULL, call->arena, call->doc, text, text, names}, &(const Sql *){NULL});
}

Error *condition_compile(Trial *trial, const char *text, const Sql **out)
{
    return parse(&(Parser){trial, trial->arena, trial->doc, text, text, &(Strings){0}}, out);
}
