/* The parts of http.h that send nothing. */
#include <arpa/inet.h>
#include <string.h>

#include "base/buf.h"
#include "base/http.h"
#include "base/libcurl.h"
#include "base/text.h"

void http_header(Arena *arena, HttpRequest *request, const char *name, const char *value)
{
    PUSH(arena, &request->headers, header_line(arena, name, value));
}

void http_bearer(Arena *arena, HttpRequest *request, const char *token)
{
    http_header(arena, request, "Authorization", arena_printf(arena, "Bearer %s", token));
}

void http_json_body(Arena *arena, HttpRequest *request, const Json *body)
{
    request->body = json_text(arena, body);
    http_header(arena, request, "Content-Type", "application/json");
}

const char *header_line(Arena *arena, const char *name, const char *value)
{
    char *line = arena_printf(arena, "%s: %s", name, value);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    return line;
}

const char *http_form(Arena *arena, const char *const *pairs)
{
    Buf form = {.arena = arena};
    for (; *pairs; pairs += 2)
        if (pairs[1])
            buf_printf(&form, "%s%s=%s", form.length ? "&" : "", pairs[0],
                       text_percent_encode(arena, pairs[1]));
    return buf_text(&form);
}

bool http_succeeded(int status)
{
    return status / 100 == 2;
}

bool http_worth_retrying(int status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

ErrorCode http_error_code(int status)
{
    if (status == 401 || status == 403)
        return ERR_FORBIDDEN;
    if (status == 404)
        return ERR_NOT_FOUND;
    if (status == 409 || status == 412)
        return ERR_CONFLICT;
    return http_worth_retrying(status) ? ERR_UNAVAILABLE : ERR_FAILED;
}

const char *url_base(Arena *arena, const char *url)
{
    size_t length = strlen(url);
    while (length && url[length - 1] == '/')
        length--;
    return arena_strndup(arena, url, length);
}

bool host_is_loopback(const char *host)
{
    struct in_addr address;
    return text_is(host, "localhost") || text_is(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static const char *part_of(Arena *arena, CURLU *url, CURLUPart which)
{
    char *part = NULL;
    if (libcurl.url_get(url, which, &part, 0) != CURLUE_OK)
        return NULL;
    const char *copy = text_lower(arena, part);
    libcurl.free(part);
    return copy;
}

Error *url_parse(Arena *arena, const char *url, UrlParts *out)
{
    TRY(libcurl_load(arena));
    *out = (UrlParts){0};
    CURLU *parsed = libcurl.url();
    if (libcurl.url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        *out = (UrlParts){.scheme = part_of(arena, parsed, CURLUPART_SCHEME),
                          .host = part_of(arena, parsed, CURLUPART_HOST),
                          .has_user = part_of(arena, parsed, CURLUPART_USER) != NULL};
    libcurl.url_cleanup(parsed);
    if (!out->host || !(text_is(out->scheme, "http") || text_is(out->scheme, "https")))
        return fail(arena, ERR_INVALID, "the address is not a valid http:// or https:// URL");
    out->is_loopback = host_is_loopback(out->host);
    return NULL;
}
