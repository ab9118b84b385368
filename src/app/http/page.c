#include "app/http/page.h"

#include <string.h>

#include "app/http/replies.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"

/* Nothing inline, nothing from elsewhere, no text turned into markup, and no frame around it. */
static const char POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const struct {
    const char *name, *type;
} ASSETS[] = {
    {"page.js", "text/javascript; charset=utf-8"},
    {"page.css", "text/css; charset=utf-8"},
    {"icon.svg", "image/svg+xml"},
};

static void reply_file(Exchange *exchange, const char *name, const char *ending, const char *type)
{
    const EmbeddedFile *file =
        embedded_file(arena_printf(&exchange->arena, "page/%s%s", name, ending));
    exchange_add_header(exchange, "Content-Security-Policy", POLICY);
    exchange_add_header(exchange, "Cross-Origin-Opener-Policy", "same-origin");
    exchange_add_header(exchange, "Cross-Origin-Resource-Policy", "same-origin");
    exchange_add_header(exchange, "Referrer-Policy", "same-origin");
    exchange_reply(exchange, 200, type, file->text, file->length);
}

void serve_page(Exchange *exchange)
{
    reply_file(exchange, "index.html", "", "text/html; charset=utf-8");
}

void serve_asset(Exchange *exchange)
{
    const char *accepted = exchange_header(exchange, "accept-encoding");
    bool compressed = accepted && strstr(accepted, "gzip");
    for (size_t i = 0; i < COUNT_OF(ASSETS); i++) {
        if (!text_is(path_name(exchange->path), ASSETS[i].name))
            continue;
        exchange_add_header(exchange, "Cache-Control", "max-age=31536000, immutable");
        exchange_add_header(exchange, "Vary", "Accept-Encoding");
        if (compressed)
            exchange_add_header(exchange, "Content-Encoding", "gzip");
        reply_file(exchange, ASSETS[i].name, compressed ? ".gz" : "", ASSETS[i].type);
        return;
    }
    reply_refusal(exchange, 404, "not_found", "the page has no such file");
}
