#include "auth/users.h"

#include "auth/gate.h"
#include "base/clock.h"
#include "base/mail.h"
#include "base/setting.h"
#include "base/text.h"
#include "store/audit.h"
#include "store/store.h"

enum { SEEN_PRECISION_SECONDS = 300 };

static bool is_listed_admin(Arena *arena, const char *email)
{
    Strings listed = setting_list(arena, "admin_emails");
    for (size_t i = 0; i < listed.count; i++)
        if (text_is_nocase(listed.items[i], email))
            return true;
    return false;
}

Caller *caller_from_row(Call *call, const Json *user)
{
    Caller *caller = NEW(call->arena, Caller);
    *caller = (Caller){json_str(user, "id"), json_str(user, "email"), NULL,
                       role_named(json_str(user, "role")), SCOPES_DEFAULT};
    if (is_listed_admin(call->arena, caller->email))
        caller->role = ROLE_ADMIN;
    return caller;
}

Error *auth_user(Call *call, const char *user_id, const Caller **caller)
{
    Json *user = NULL;
    TRY(store_row(call, &user, "SELECT id, email, role FROM user WHERE id = $1", user_id));
    if (!user)
        return fail(call->arena, ERR_UNAUTHENTICATED, "this user no longer exists");
    *caller = caller_from_row(call, user);
    return NULL;
}

static Error *find_user(Call *call, const char *email, Json **out)
{
    return store_row(call, out, "SELECT " USER_COLUMNS " FROM user WHERE email = $1 AND id <> $2",
                     email, LOCAL_USER_ID);
}

Error *user_by_email(Call *call, const char *email, Json **out)
{
    TRY(find_user(call, email, out));
    return *out ? NULL
                : hint(labelled(fail(call->arena, ERR_NOT_FOUND, "there is no user %s", email),
                                "user_not_found"),
                       "A user exists after a first sign-in, or after an admin's set_role.");
}

static Error *user_create(Call *call, const char *email, const char *role, Json **out)
{
    const char *usual = role_name(setting_bool("new_users_view") ? ROLE_VIEWER : ROLE_MEMBER);
    TRY(store_row(call, out,
                  "INSERT INTO user (id, email, role, created_at) VALUES (uuid(), $1, $2, @now)"
                  " RETURNING " USER_COLUMNS,
                  email, role ? role : usual));
    Call acting = *call;
    if (call->door == DOOR_HTTP && !call->caller) /* a first sign-in is not the local admin's act */
        acting.caller = caller_from_row(call, *out);
    return audit_record(&acting, "user.create", json_str(*out, "id"), NULL, *out);
}

Error *user_ensure(Call *call, const char *email, const char *role, Json **out)
{
    TRY(find_user(call, email, out));
    if (*out)
        return NULL;
    if (!mail_address_valid(email))
        return fail(call->arena, ERR_INVALID, "%s is not an e-mail address", email);
    return user_create(call, email, role, out);
}

static Json *identity_fields(Call *call, const Identity *identity)
{
    Json *fields = json_object(call->doc);
    json_put_str(call->doc, fields, "issuer", identity->issuer);
    json_put_str(call->doc, fields, "subject", identity->subject);
    json_put_str(call->doc, fields, "email", identity->email);
    json_put_str_if(call->doc, fields, "name", identity->display_name);
    json_put_str(call->doc, fields, "lately",
                 time_iso(call->arena, clock_now() - SEEN_PRECISION_SECONDS));
    return fields;
}

/* A subject means something only with its issuer. */
#define IS_SUBJECT "(subject IS $subject AND oidc_issuer IS $issuer)"

static Error *record_sign_in(Call *call, const Json *fields, Json **user)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    Json *rows = NULL;
    TRY(store_rows_with(call, &rows, fields,
                        "SELECT id, id <> '" LOCAL_USER_ID "' AND (subject IS NULL"
                        "  OR $subject IS NULL OR " IS_SUBJECT ") AS [fits:bool]"
                        " FROM user WHERE email = $email OR subject = $subject"));
    *user = yyjson_mut_arr_get_first(rows);
    if (yyjson_mut_arr_size(rows) > 1 || (*user && !json_true(*user, "fits")))
        return hint(labelled(fail(call->arena, ERR_CONFLICT,
                                  "this e-mail address belongs to another identity"),
                             "identity_conflict"),
                    "An admin can remove the old user with delete_user.");
    if (!*user)
        TRY(user_create(call, json_str(fields, "email"), NULL, user));
    TRY(store_row_with(call, user, fields,
                       "UPDATE user SET subject = coalesce($subject, subject), email = $email,"
                       "  oidc_issuer = coalesce($issuer, oidc_issuer), last_seen_at = @now,"
                       "  display_name = iif(display_name_override, display_name,"
                       "    coalesce(substr($name, 1, 256), display_name))"
                       " WHERE id = $1 RETURNING id, email, role",
                       json_str(*user, "id")));
    return txn_commit(&txn);
}

Error *auth_sign_in(Call *call, const Identity *identity, const Caller **caller)
{
    Json *fields = identity_fields(call, identity), *user = NULL;
    TRY(store_row_with(call, &user, fields,
                       "SELECT id, email, role FROM user WHERE email = $email"
                       "  AND ($subject IS NULL OR " IS_SUBJECT ") AND last_seen_at > $lately"
                       "  AND (display_name_override OR $name IS NULL"
                       "    OR display_name = substr($name, 1, 256))"));
    if (!user)
        TRY(record_sign_in(call, fields, &user));
    Caller *found = caller_from_row(call, user);
    if (identity->force_admin)
        found->role = ROLE_ADMIN;
    *caller = found;
    return NULL;
}

static Error *check_not_last_admin(Call *call, const Json *user)
{
    int64_t others = 0;
    TRY(store_int(call, &others,
                  "SELECT count(*) FROM user WHERE role = 'admin' AND id NOT IN ($1, $2)",
                  json_str(user, "id"), LOCAL_USER_ID));
    if (others || !text_is(json_str(user, "role"), "admin"))
        return NULL;
    return hint(
        labelled(fail(call->arena, ERR_CONFLICT, "%s is the last admin", json_str(user, "email")),
                 "last_admin"),
        "Make someone else an admin first.");
}

Error *user_set_role(Call *call, const char *email, const char *role, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(user_ensure(call, email, role, out));
    Json *before = *out;
    if (!text_is(json_str(before, "role"), role)) {
        TRY(check_not_last_admin(call, before));
        TRY(store_row_with(call, out, before,
                           "UPDATE user SET role = $1 WHERE id = $id RETURNING " USER_COLUMNS,
                           role));
        TRY(audit_record(call, "user.set_role", json_str(before, "id"), before, *out));
    }
    if (role_named(role) != ROLE_ADMIN && is_listed_admin(call->arena, email))
        call_note(call, "WORKSPACE_ADMIN_EMAILS lists %s, who therefore stays an admin.", email);
    return txn_commit(&txn);
}

Error *user_delete(Call *call, const char *email, Json **out)
{
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(user_by_email(call, email, out));
    TRY(check_not_last_admin(call, *out));
    TRY(store_exec_with(call, *out, "DELETE FROM user WHERE id = $id"));
    TRY(audit_record(call, "user.delete", json_str(*out, "id"), *out, NULL));
    return txn_commit(&txn);
}
