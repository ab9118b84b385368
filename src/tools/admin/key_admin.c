#include "auth/gate.h"
#include "auth/keys.h"
#include "auth/users.h"
#include "base/text.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"
#include "tools/quality/lists.h"

static Error *find_holder(Call *call, Json **user)
{
    const Caller *caller = call->caller;
    const char *email = arg_str(call, "email"), *role = arg_str(call, "role");
    if (!email && !caller)
        return hint(fail(call->arena, ERR_INVALID, "email is required"),
                    "For instance: plumbline create_key you@example.com admin");
    if (email && !caller_is_admin(caller) && !text_is_nocase(email, caller->email))
        return labelled(fail(call->arena, ERR_FORBIDDEN,
                             "a key for someone else requires the workspace role 'admin'"),
                        "workspace_role_required");
    if (email)
        TRY(user_ensure(call, email, role, user));
    else
        TRY(tool_get_profile(call, user));
    if (role && caller_from_row(call, *user)->role != role_named(role))
        return hint(fail(call->arena, ERR_CONFLICT,
                         "%s has the role %s, and a key acts at that role",
                         json_str(*user, "email"), json_str(*user, "role")),
                    "Narrow the key with scopes, or change the role with set_role.");
    return NULL;
}

Error *tool_create_key(Call *call, Json **out)
{
    const Caller *caller = call->caller;
    unsigned held = caller_is_admin(caller) ? ~0U : caller->scopes;
    unsigned scopes =
        arg(call, "scopes") ? scopes_named(arg(call, "scopes")) : SCOPES_DEFAULT & held;
    if (scopes & ~held)
        return labelled(fail(call->arena, ERR_FORBIDDEN, "only an admin can grant the scopes %s",
                             json_text(call->arena, scope_names(call->doc, scopes & ~held))),
                        "scope_required");
    Json *user = NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(find_holder(call, &user));
    TRY(key_create(call, json_str(user, "id"), arg_str(call, "name"), scopes,
                   arg_int(call, "days", 0), out));
    call->display = json_str(*out, "key");
    return txn_commit(&txn);
}

/* Other people's keys take the admin scope as well as the role. */
Error *tool_list_keys(Call *call, Json **out)
{
    bool all =
        !call->caller || (caller_is_admin(call->caller) && call->caller->scopes & SCOPE_ADMIN);
    return list_whole(call, "keys",
                      STORE_STATEMENT(NULL,
                                      "SELECT " KEY_COLUMNS " FROM api_key"
                                      " WHERE $1 OR user_id = @user ORDER BY created_at DESC",
                                      all ? "1" : "0"),
                      out);
}

Error *tool_revoke_key(Call *call, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_row(call, out,
                  "UPDATE api_key SET revoked_at = coalesce(revoked_at, @now)"
                  " WHERE id = :key_id AND (@admin OR user_id = @user) RETURNING " KEY_COLUMNS));
    if (!*out)
        return hint(
            labelled(fail(call->arena, ERR_NOT_FOUND, "key %s not found", arg_str(call, "key_id")),
                     "api_key_not_found"),
            "Call list_keys for the ids.");
    TRY(audit_record(call, "api_key.revoke", arg_str(call, "key_id"), NULL, *out));
    return txn_commit(&txn);
}
