#include "base/text.h"
#include "project/jinja/parser.h"

static Syntax *statements(JinjaParser *parser);

static void close_tag(JinjaParser *parser)
{
    if (parser->at->kind == LEXEME_CLOSE)
        parser->at++;
    else
        syntax_fail(parser, "the end of the tag");
}

/* From the end of the opening tag to the word in the closing one, which the caller takes. */
static Syntax *body(JinjaParser *parser)
{
    syntax_takes(parser, ":");
    close_tag(parser);
    return statements(parser);
}

static Syntax *body_until(JinjaParser *parser, const char *end)
{
    Syntax *first = body(parser);
    syntax_expect(parser, end);
    return first;
}

static void parse_if(JinjaParser *parser, Syntax *node)
{
    node->kind = SYNTAX_IF;
    node->subject = syntax_tuple(parser, syntax_disjunction);
    node->body = body(parser);
    if (syntax_takes(parser, "elif")) {
        syntax_nest(parser);
        node->otherwise = syntax_new(parser, (Syntax){0});
        parse_if(parser, node->otherwise);
        return;
    }
    node->otherwise = syntax_takes(parser, "else") ? body(parser) : NULL;
    syntax_expect(parser, "endif");
}

static void parse_for(JinjaParser *parser, Syntax *node)
{
    node->args = syntax_tuple(parser, syntax_target);
    syntax_expect(parser, "in");
    node->subject = syntax_tuple(parser, syntax_disjunction);
    if (syntax_takes(parser, "if"))
        node->subject = syntax_new(parser, (Syntax){SYNTAX_WHERE, .subject = node->subject,
                                                    .args = syntax_expression(parser)});
    node->kind = syntax_takes(parser, "recursive") ? SYNTAX_OTHER : SYNTAX_FOR;
    node->body = body(parser);
    node->otherwise = syntax_takes(parser, "else") ? body(parser) : NULL;
    syntax_expect(parser, "endfor");
}

static Syntax *filtered_capture(JinjaParser *parser, bool starts_with_filter, const char *end)
{
    Syntax *capture = syntax_new(parser, (Syntax){SYNTAX_CAPTURE});
    Syntax *value = starts_with_filter ? syntax_filter(parser, capture) : capture;
    while (syntax_takes(parser, "|"))
        value = syntax_filter(parser, value);
    capture->body = body_until(parser, end);
    return value;
}

static void parse_set(JinjaParser *parser, Syntax *node)
{
    node->kind = SYNTAX_SET;
    node->args = syntax_tuple(parser, syntax_target);
    node->subject = syntax_takes(parser, "=") ? syntax_tuple(parser, syntax_expression)
                                              : filtered_capture(parser, false, "endset");
}

/* Names between commas, each perhaps with a type, which is dropped, and a value. */
static Syntax *assignments(JinjaParser *parser)
{
    SyntaxList list = {0};
    while (parser->at->kind == LEXEME_NAME) {
        Syntax *name = syntax_new(parser, (Syntax){SYNTAX_KEYWORD, .text = syntax_name(parser)});
        if (syntax_takes(parser, ":"))
            syntax_disjunction(parser);
        name->subject = syntax_takes(parser, "=") ? syntax_expression(parser) : NULL;
        syntax_append(&list, name);
        if (!syntax_takes(parser, ","))
            break;
    }
    return list.first;
}

static Syntax *signature(JinjaParser *parser)
{
    syntax_expect(parser, "(");
    Syntax *parameters = assignments(parser);
    syntax_expect(parser, ")");
    return parameters;
}

static void parse_macro(JinjaParser *parser, Syntax *node)
{
    bool is_test = text_is(node->text, "test");
    const char *name = syntax_name(parser);
    node->kind = SYNTAX_MACRO;
    node->text = is_test ? arena_printf(parser->arena, "test_%s", name) : name;
    node->args = signature(parser);
    node->body = body_until(parser, is_test ? "endtest" : "endmacro");
}

static void parse_named_block(JinjaParser *parser, Syntax *node)
{
    bool is_docs = text_is(node->text, "docs");
    node->kind = is_docs ? SYNTAX_DOCS : SYNTAX_SNAPSHOT;
    node->text = syntax_name(parser);
    node->body = body_until(parser, is_docs ? "enddocs" : "endsnapshot");
}

/* `node` comes as a SYNTAX_OTHER whose text is the tag's word. */
static void parse_tag(JinjaParser *parser, Syntax *node)
{
    if (syntax_takes(parser, "if")) {
        parse_if(parser, node);
    } else if (syntax_takes(parser, "for")) {
        parse_for(parser, node);
    } else if (syntax_takes(parser, "set")) {
        parse_set(parser, node);
    } else if (syntax_takes(parser, "do")) {
        node->kind = SYNTAX_DO;
        node->subject = syntax_tuple(parser, syntax_expression);
    } else if (syntax_takes(parser, "macro") || syntax_takes(parser, "test")) {
        parse_macro(parser, node);
    } else if (syntax_takes(parser, "snapshot") || syntax_takes(parser, "docs")) {
        parse_named_block(parser, node);
    } else if (syntax_takes(parser, "break") || syntax_takes(parser, "continue")) {
        node->kind = text_is(node->text, "break") ? SYNTAX_BREAK : SYNTAX_CONTINUE;
    } else if (syntax_takes(parser, "with")) {
        node->kind = SYNTAX_WITH;
        node->args = assignments(parser);
        node->body = body_until(parser, "endwith");
    } else if (syntax_takes(parser, "filter")) {
        node->kind = SYNTAX_OUTPUT;
        node->subject = filtered_capture(parser, true, "endfilter");
    } else if (syntax_takes(parser, "call")) {
        node->args = syntax_sees(parser, "(") ? signature(parser) : NULL;
        node->subject = syntax_expression(parser);
        node->body = body_until(parser, "endcall");
    } else if (syntax_takes(parser, "materialization")) {
        node->args = assignments(parser);
        node->body = body_until(parser, "endmaterialization");
    } else {
        syntax_fail(parser, "a known tag");
    }
}

static bool ends_body(const JinjaParser *parser)
{
    return text_starts(parser->at->text, "end") || syntax_sees(parser, "else") ||
           syntax_sees(parser, "elif");
}

static Syntax *statements(JinjaParser *parser)
{
    SyntaxList list = {0};
    for (int depth = parser->depth; parser->at->kind != LEXEME_END; parser->depth = depth) {
        const Lexeme *first = parser->at++;
        if (first->kind == LEXEME_OPEN_TAG && ends_body(parser))
            break;
        Syntax *node = syntax_new(parser, (Syntax){SYNTAX_TEXT, first->line, first->text});
        syntax_append(&list, node);
        if (first->kind == LEXEME_TEXT)
            continue;
        syntax_nest(parser);
        if (first->kind == LEXEME_OPEN_OUTPUT) {
            node->kind = SYNTAX_OUTPUT;
            node->subject = syntax_tuple(parser, syntax_expression);
        } else {
            node->kind = SYNTAX_OTHER;
            node->text = parser->at->text;
            parse_tag(parser, node);
        }
        close_tag(parser);
    }
    return list.first;
}

Error *jinja_parse(Arena *arena, const char *text, size_t length, int line, Syntax **out)
{
    AUTO(arena_release) Arena scratch = {0};
    Lexemes lexemes = {0};
    TRY(jinja_lex(arena, &scratch, text, length, line, &lexemes));
    JinjaParser parser = {arena, lexemes.items, lexemes.items + lexemes.count - 1};
    Syntax *first = statements(&parser);
    if (parser.at != parser.end)
        syntax_fail(&parser, "a tag that is not the end of a block");
    *out = parser.error ? NULL : first;
    return parser.error;
}

void syntax_walk(const Syntax *node, void (*visit)(void *context, const Syntax *node),
                 void *context)
{
    visit(context, node);
    const Syntax *lists[] = {node->subject, node->args, node->body, node->otherwise};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const Syntax *child = lists[i]; child; child = child->next)
            syntax_walk(child, visit, context);
}
