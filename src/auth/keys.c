#include "auth/keys.h"

#include <string.h>

#include "auth/gate.h"
#include "auth/users.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "store/audit.h"
#include "store/store.h"

enum { KEY_BYTES = 32 };

/* Called once a minute at most for each key, so that most requests write nothing. */
static Error *note_use(Call *call, const Json *row)
{
    TRY(store_exec_with(call, row, "UPDATE api_key SET last_used_at = @now WHERE id = $key_id"));
    return store_exec_with(call, row, "UPDATE user SET last_seen_at = @now WHERE id = $id");
}

Error *auth_api_key(Call *call, const char *token, const Caller **caller)
{
    Json *row = NULL;
    TRY(store_row(call, &row,
                  "SELECT user.id, email, role, k.id AS key_id, scopes AS [scopes:json],"
                  "  last_used_at >= substr(@now, 1, 16) AS [noted:bool]"
                  " FROM api_key k JOIN user ON user.id = user_id"
                  " WHERE key_hash = $1 AND revoked_at IS NULL AND expires_at > @now",
                  sha256_hex(call->arena, token, strlen(token))));
    if (!row)
        return labelled(
            fail(call->arena, ERR_UNAUTHENTICATED, "the API key is unknown, revoked or expired"),
            "invalid_api_key");
    Error *error = json_true(row, "noted") ? NULL : note_use(call, row);
    if (error) /* a full disk must not lock everyone out */
        log_line(LOG_WARNING, "cannot note the use of a key: %s", error->message);
    Caller *found = caller_from_row(call, row);
    found->key_id = json_str(row, "key_id");
    found->scopes = scopes_named(json_get(row, "scopes"));
    *caller = found;
    return NULL;
}

Error *auth_has_keys(Call *call, bool *any)
{
    int64_t found = 0;
    if (store_exists())
        TRY(store_int(
            call, &found,
            "SELECT 1 FROM api_key WHERE revoked_at IS NULL AND expires_at > @now LIMIT 1"));
    *any = found;
    return NULL;
}

Error *key_create(Call *call, const char *user_id, const char *name, unsigned scopes, int64_t days,
                  Json **out)
{
    Arena *arena = call->arena;
    unsigned char random[KEY_BYTES];
    random_bytes(random, sizeof random);
    const char *key =
        arena_printf(arena, API_KEY_PREFIX "%s", base64url_encode(arena, random, sizeof random));
    TRY(store_row(
        call, out,
        "INSERT INTO api_key (id, user_id, name, key_prefix, key_hash, scopes, expires_at,"
        "  created_at) VALUES (uuid(), $1, $2, substr($3, 1, 12), $4, $5, $6, @now)"
        " RETURNING " KEY_COLUMNS,
        user_id, name, key, sha256_hex(arena, key, strlen(key)),
        json_text(arena, scope_names(call->doc, scopes)),
        time_iso(arena, clock_now() + (double)days * 86400)));
    TRY(audit_record(call, "api_key.create", json_str(*out, "id"), NULL, *out));
    json_put_str(call->doc, *out, "key", key);
    return NULL;
}
