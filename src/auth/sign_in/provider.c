#include "auth/sign_in/provider.h"

#include <cjose/cjose.h>
#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "auth/sign_in/mode.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/http.h"
#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"

static const double CLOCK_SKEW = 60, KEYS_LIFETIME = 86400, REFETCH_GAP = 5;

/* What the provider last published. Only those who need a newer copy wait for a fetch. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, fetch_mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static const char *discovery_text, *keys_text;
static double fetched_at, tried_at = -INFINITY;

Error *invalid_token(Call *call, const char *reason)
{
    return labelled(fail(call->arena, ERR_UNAUTHENTICATED, "the token %s", reason),
                    "invalid_token");
}

const char *provider_issuer(Arena *arena)
{
    if (sign_in_mode() != SIGN_IN_AZURE)
        return setting("oidc_issuer");
    return arena_printf(arena, "%s/%s/v2.0", url_base(arena, setting("azure_authority")),
                        setting("azure_tenant_id"));
}

static Error *fetch_document(Call *call, const char *url, Json **document)
{
    UrlParts parts;
    TRY(url_parse(call->arena, url ? url : "", &parts));
    if (!text_is(parts.scheme, "https") && !parts.is_loopback)
        return fail(call->arena, ERR_CONFIG, "the identity provider at %s must use https",
                    parts.host);
    return http_json(call, &(HttpRequest){.url = url, .timeout = 10, .limit = 1 << 20}, document);
}

static Error *fetch_published(Call *call)
{
    const char *issuer = provider_issuer(call->arena);
    Json *discovery, *keys;
    TRY(fetch_document(call,
                       arena_printf(call->arena, "%s/.well-known/openid-configuration",
                                    url_base(call->arena, issuer)),
                       &discovery));
    if (!text_is(json_str(discovery, "issuer"), issuer))
        return fail(call->arena, ERR_CONFIG, "the identity provider calls itself %s, not %s",
                    json_text(call->arena, json_get(discovery, "issuer")), issuer);
    TRY(fetch_document(call, json_str(discovery, "jwks_uri"), &keys));
    LOCKED(&mutex);
    arena_release(&memory);
    discovery_text = json_text(&memory, discovery);
    keys_text = json_text(&memory, keys);
    fetched_at = clock_steady();
    return NULL;
}

/* Rate-limited, since any caller can name an unknown key. */
static void refetch(Arena *arena)
{
    LOCKED(&fetch_mutex);
    if (clock_steady() - tried_at < REFETCH_GAP)
        return;
    Call own = call_new(arena, DOOR_HTTP); /* no caller's leaving may cancel it */
    Error *error = fetch_published(&own);
    tried_at = clock_steady();
    if (error)
        log_line(LOG_ERROR, "cannot read the identity provider's keys: %s", error->message);
}

static const char *copy_of(Arena *arena, const char *const *text, double oldest)
{
    LOCKED(&mutex);
    return clock_steady() - fetched_at < oldest ? arena_strdup(arena, *text) : NULL;
}

static Error *published(Call *call, const char *const *text, Json **document)
{
    const char *copy = copy_of(call->arena, text, KEYS_LIFETIME);
    if (!copy) {
        refetch(call->arena);
        copy = copy_of(call->arena, text, 2 * KEYS_LIFETIME);
    }
    if (!copy)
        return fail(call->arena, ERR_UNAVAILABLE,
                    "the identity provider cannot be read; the server's log says why");
    return json_parse(call->doc, copy, strlen(copy), document);
}

Error *provider_endpoint(Call *call, const char *name, const char **url)
{
    Json *discovery = NULL;
    TRY(published(call, &discovery_text, &discovery));
    *url = json_str(discovery, name);
    return NULL;
}

static Error *find_key(Call *call, const char *id, Json **found)
{
    Json *keys = NULL;
    TRY(published(call, &keys_text, &keys));
    EACH_ITEM (key, json_get(keys, "keys"))
        if (text_is(json_str(key, "kid"), id) && !text_is(json_str(key, "use"), "enc"))
            *found = key;
    return NULL;
}

/* cjose is loaded at first use, so that no other command waits for it. */
static Error *check_signature(Call *call, const char *token, const char *key_text)
{
    void *library = dlopen("libcjose.so.0", RTLD_LAZY);
    if (!library)
        return hint(fail(call->arena, ERR_UNAVAILABLE, "cannot load libcjose.so.0"),
                    "On Debian or Ubuntu, run: sudo apt-get install libcjose0");
#define CJOSE(name) ((__typeof__(cjose_##name) *)dlsym(library, "cjose_" #name))
    cjose_jwk_t *key = CJOSE(jwk_import)(key_text, strlen(key_text), NULL);
    cjose_jws_t *signature = CJOSE(jws_import)(token, strlen(token), NULL);
    bool genuine = key && signature && CJOSE(jws_verify)(signature, key, NULL);
    if (signature)
        CJOSE(jws_release)(signature);
    if (key)
        CJOSE(jwk_release)(key);
    return genuine ? NULL : invalid_token(call, "has a wrong signature");
}

static Json *decoded_part(Call *call, const char *part)
{
    size_t length;
    const char *text = base64_decode(call->arena, part, &length);
    Json *value = NULL;
    return text && !json_parse(call->doc, text, length, &value) ? value : NULL;
}

Error *provider_verify(Call *call, const char *token, Json **claims)
{
    Strings parts = text_split(call->arena, token, ".");
    Json *header = parts.count == 3 ? decoded_part(call, parts.items[0]) : NULL, *key = NULL;
    const char *algorithm = json_str(header, "alg"), *id = json_str(header, "kid");
    const char *key_type = text_is(algorithm, "RS256")   ? "RSA"
                           : text_is(algorithm, "ES256") ? "EC"
                                                         : NULL;
    if (!key_type || !id || json_get(header, "crit"))
        return invalid_token(call, "is not a JWT signed with RS256 or ES256 by a named key");
    TRY(find_key(call, id, &key));
    if (!key) {
        refetch(call->arena);
        TRY(find_key(call, id, &key));
    }
    if (!text_is(json_str(key, "kty"), key_type))
        return invalid_token(call, "is signed by an unknown key");
    TRY(check_signature(call, token, json_text(call->arena, key)));
    *claims = decoded_part(call, parts.items[1]);
    if (json_real(*claims, "exp", -INFINITY) + CLOCK_SKEW < clock_now())
        return invalid_token(call, "has expired");
    return json_real(*claims, "nbf", 0) - CLOCK_SKEW > clock_now()
               ? invalid_token(call, "is not valid yet")
               : NULL;
}
