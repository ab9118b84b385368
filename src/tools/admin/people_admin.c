#include "auth/gate.h"
#include "auth/users.h"
#include "base/text.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"
#include "tools/quality/lists.h"

#define NOT_LOCAL " id <> '" LOCAL_USER_ID "' "
#define SHARES                                                                                     \
    "SELECT suite_id, suite.name AS suite_name, user_id, email, permission FROM suite_access"      \
    " JOIN user ON user.id = user_id JOIN suite ON suite.id = suite_id "

Error *tool_list_users(Call *call, Json **out)
{
    return list_whole(
        call, "users",
        STORE_STATEMENT(NULL, "SELECT " USER_COLUMNS " FROM user WHERE" NOT_LOCAL "ORDER BY email"),
        out);
}

Error *tool_search_users(Call *call, Json **out)
{
    return list_whole(call, "users",
                      STORE_STATEMENT(NULL,
                                      "SELECT id, email, display_name FROM user WHERE" NOT_LOCAL
                                      "AND instr(lower(email || ' ' || coalesce(display_name,"
                                      " '')), lower(:query)) ORDER BY email"),
                      out);
}

Error *tool_set_role(Call *call, Json **out)
{
    return user_set_role(call, arg_str(call, "email"), arg_str(call, "role"), out);
}

Error *tool_delete_user(Call *call, Json **out)
{
    TRY(user_delete(call, arg_str(call, "email"), out));
    json_put_bool(call->doc, *out, "deleted", true);
    return NULL;
}

Error *tool_get_profile(Call *call, Json **out)
{
    const Caller *caller = call->caller;
    TRY(store_row(call, out, "SELECT " USER_COLUMNS " FROM user WHERE id = @user"));
    if (!*out)
        return fail(call->arena, ERR_UNAUTHENTICATED, "this user no longer exists");
    json_set(call->doc, *out, "role",
             json_string(call->doc, role_name(caller ? caller->role : ROLE_ADMIN)));
    json_put(call->doc, *out, "scopes", scope_names(call->doc, caller ? caller->scopes : ~0U));
    return NULL;
}

Error *tool_update_profile(Call *call, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(store_exec(call, "UPDATE user SET display_name = nullif(trim(:display_name), ''),"
                         "  display_name_override = trim(:display_name) <> '' WHERE id = @user"));
    TRY(tool_get_profile(call, out));
    TRY(audit_record(call, "user.update", caller_id(call->caller), NULL, *out));
    return txn_commit(&txn);
}

static Error *refuse_share(Call *call, const char *why)
{
    return labelled(fail(call->arena, ERR_INVALID, "%s", why), "share_invalid");
}

static Error *find_sharer(Call *call, Json **user)
{
    int64_t owns = 0;
    TRY(user_by_email(call, arg_str(call, "email"), user));
    TRY(store_int(call, &owns, "SELECT created_by = $1 FROM suite WHERE id = :suite_id",
                  json_str(*user, "id")));
    if (owns)
        return refuse_share(call, "that user owns the suite");
    if (text_is(json_str(*user, "id"), caller_id(call->caller)))
        return refuse_share(call, "you cannot change your own share");
    return NULL;
}

Error *tool_share_suite(Call *call, Json **out)
{
    Json *user = NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(find_sharer(call, &user));
    if (text_is(arg_str(call, "permission"), "edit") &&
        caller_from_row(call, user)->role == ROLE_VIEWER)
        return hint(refuse_share(call, "a viewer cannot be given edit"),
                    "An admin can make the user a member.");
    TRY(store_row_with(call, out, user,
                       "INSERT INTO share VALUES (:suite_id, $id, :permission, @now)"
                       " ON CONFLICT DO UPDATE SET permission = :permission"
                       " RETURNING suite_id, user_id, $email AS email, permission"));
    TRY(audit_record(call, "share.grant", arg_str(call, "suite_id"), NULL, *out));
    return txn_commit(&txn);
}

Error *tool_unshare_suite(Call *call, Json **out)
{
    Json *user = NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(find_sharer(call, &user));
    TRY(store_row_with(call, out, user,
                       "DELETE FROM share WHERE suite_id = :suite_id AND user_id = $id RETURNING"
                       " 1 AS [deleted:bool], suite_id, user_id, $email AS email, permission"));
    if (!*out)
        return labelled(fail(call->arena, ERR_NOT_FOUND, "that user has no share of the suite"),
                        "share_not_found");
    TRY(audit_record(call, "share.revoke", arg_str(call, "suite_id"), *out, NULL));
    return txn_commit(&txn);
}

Error *tool_list_shares(Call *call, Json **out)
{
    return list_whole(call, "shares",
                      STORE_STATEMENT(NULL, SHARES "WHERE suite_id = :suite_id"
                                                   " ORDER BY permission <> 'owner', email"),
                      out);
}

Error *tool_list_access(Call *call, Json **out)
{
    return list_whole(
        call, "access",
        STORE_STATEMENT(NULL,
                        SHARES "ORDER BY suite.name, suite.seq, permission <> 'owner', email"),
        out);
}
