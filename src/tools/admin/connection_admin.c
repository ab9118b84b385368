#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "quality/connection_types.h"
#include "quality/connections.h"
#include "registry/handler.h"
#include "store/audit.h"
#include "store/store.h"
#include "store/vault.h"
#include "tools/quality/lists.h"

#define REMOTE_VARIABLES "PLUMBLINE_CREDENTIAL_"
#define CONNECTION_COLUMNS                                                                         \
    "id, name, type, env, config AS [config:json],"                                                \
    " coalesce(secret, secret_variable) IS NOT NULL AS [has_secret:bool], secret_variable,"        \
    " created_at, updated_at"

/* At most one is set. */
typedef struct {
    const char *secret, *variable;
} Credential;

static bool stdin_is_piped(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

static Error *secret_from_stdin(Call *call, const char **secret)
{
    char *text = NULL;
    /* A read cannot be cancelled, and nothing has been started that needs stopping. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (isatty(STDIN_FILENO))
        text = arena_strdup(call->arena, getpass("Credential: "));
    else
        TRY(stdin_read(call->arena, &text));
    for (size_t end = text ? strlen(text) : 0; end && strchr("\r\n", text[end - 1]); end--)
        text[end - 1] = '\0';
    *secret = text && *text ? text : NULL;
    if (!*secret && arg_bool(call, "secret_stdin"))
        return fail(call->arena, ERR_INVALID, "stdin held no credential");
    return NULL;
}

static Error *check_variable(Call *call, const char *name)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    if (name[strspn(name, allowed)])
        return fail(call->arena, ERR_INVALID,
                    "secret_variable must be the name of a variable, not its value");
    /* Otherwise a workspace admin could have any of the server's secrets sent to any host. */
    if (call->caller && !text_starts(name, REMOTE_VARIABLES))
        return fail(call->arena, ERR_FORBIDDEN,
                    "over HTTP, secret_variable must start with " REMOTE_VARIABLES);
    return NULL;
}

static Error *read_credential(Call *call, const ConnectionType *type, bool from_any_pipe,
                              Credential *out)
{
    *out = (Credential){arg_str(call, "secret"), arg_str(call, "secret_variable")};
    bool asked = arg_bool(call, "secret_stdin");
    secret_register(out->secret);
    if (out->secret && call->door == DOOR_CLI)
        return hint(fail(call->arena, ERR_INVALID,
                         "a credential on the command line is seen by "
                         "every user of the machine"),
                    "Pipe it to stdin, or use --secret-variable.");
    if (out->variable && (out->secret || asked))
        return fail(call->arena, ERR_INVALID, "give a credential or secret_variable, not both");
    if (!type->credential && (out->secret || out->variable || asked))
        return fail(call->arena, ERR_INVALID, "a %s connection takes no credential", type->name);
    if (out->variable)
        return check_variable(call, out->variable);
    if (asked || (from_any_pipe && type->credential && call->door == DOOR_CLI && stdin_is_piped()))
        return secret_from_stdin(call, &out->secret);
    return NULL;
}

static Error *load_registered(Call *call, Json **out)
{
    const char *id = arg_str(call, "connection_id");
    if (text_is(id, LOCAL_CONNECTION_ID))
        return hint(fail(call->arena, ERR_INVALID, "the local connection is built in"),
                    "It follows the dbt project's profile.");
    TRY(store_row(call, out, "SELECT " CONNECTION_COLUMNS " FROM connection WHERE id = $1", id));
    return *out ? NULL : connection_not_found(call, id);
}

static Error *explain_clash(Call *call, Error *error)
{
    if (!error || error->code != ERR_CONFLICT)
        return error;
    bool by_name = strstr(error->message, "connection.name") != NULL;
    return labelled(fail(call->arena, ERR_CONFLICT, "this env already has a connection of that %s",
                         by_name ? "name" : "provider"),
                    "connection_conflict");
}

/* The audit log gets no config, which names hosts and accounts; its versions hold that. */
static Error *record_change(Call *call, const char *action, const Json *connection)
{
    Json *facts = json_copy(call->doc, connection);
    yyjson_mut_obj_remove_key(facts, "config");
    TRY(store_exec_with(call, connection,
                        "INSERT INTO connection_version SELECT id, 1 + (SELECT count(*)"
                        "  FROM connection_version WHERE connection_id = $id), name, config, @user,"
                        "  @now FROM connection WHERE id = $id"));
    return audit_record(call, action, json_str(connection, "id"), NULL, facts);
}

static Error *try_unsaved(Call *call, Credential credential, Json **out)
{
    if (credential.variable)
        TRY(secret_from_variable(call->arena, credential.variable, &credential.secret));
    secret_register(credential.secret);
    *out = ECHOING(call, "name", "type", "env", "config");
    Json *connection = json_copy(call->doc, *out);
    json_put_str(call->doc, connection, "secret", credential.secret);
    json_put(call->doc, *out, "id", NULL);
    json_put_bool(call->doc, *out, "has_secret", credential.secret != NULL);
    return datasource_test(call, connection);
}

Error *tool_create_connection(Call *call, Json **out)
{
    const ConnectionType *type = connection_type(arg_str(call, "type"));
    Credential credential;
    const char *sealed = NULL;
    if (text_is(arg_str(call, "name"), "local"))
        return fail(call->arena, ERR_CONFLICT, "the built-in connection has the name local");
    TRY(connection_config_check(call, type, arg(call, "config")));
    TRY(read_credential(call, type, true, &credential));
    if (arg_bool(call, "test_only"))
        return try_unsaved(call, credential, out);
    TRY(vault_seal(call->arena, credential.secret, &sealed));
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(explain_clash(call, store_row(call, out,
                                      "INSERT INTO connection (id, name, type, env, config, secret,"
                                      "  secret_variable, created_by, created_at, updated_at)"
                                      " VALUES (uuid(), :name, :type, :env, :config, $1, $2, @user,"
                                      "  @now, @now) RETURNING " CONNECTION_COLUMNS,
                                      sealed, credential.variable)));
    TRY(record_change(call, "connection.create", *out));
    Origin origin;
    if (type->reach != REACHES_PIPELINES && origin_from(call, *out, &origin))
        call_note(call, "This plumbline cannot read %s, so checks on it give errors.", type->name);
    return txn_commit(&txn);
}

Error *tool_update_connection(Call *call, Json **out)
{
    Json *before = NULL, *config = arg(call, "config");
    TRY(load_registered(call, &before));
    const ConnectionType *type = connection_type(json_str(before, "type"));
    Credential credential;
    const char *sealed = NULL;
    if (config)
        TRY(connection_config_check(call, type, config));
    TRY(read_credential(call, type, false, &credential));
    TRY(vault_seal(call->arena, credential.secret, &sealed));
    bool replaces = sealed || credential.variable || arg_bool(call, "clear_secret");
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(load_registered(call, &before));
    if (config && !replaces && json_true(before, "has_secret") &&
        connection_destination_differs(call->arena, type, config, json_get(before, "config")))
        return hint(labelled(fail(call->arena, ERR_INVALID,
                                  "the credential would go to another destination"),
                             "credential_required"),
                    "Supply it again, or set clear_secret.");
    TRY(explain_clash(
        call, store_row(call, out,
                        "UPDATE connection SET name = coalesce(:name, name), updated_at = @now,"
                        "  config = coalesce(:config, config), secret = iif($3, $1, secret),"
                        "  secret_variable = iif($3, $2, secret_variable)"
                        " WHERE id = :connection_id RETURNING " CONNECTION_COLUMNS,
                        sealed, credential.variable, replaces ? "1" : "0")));
    TRY(record_change(call, replaces ? "connection.reauthorize" : "connection.update", *out));
    return txn_commit(&txn);
}

Error *tool_list_connection_types(Call *call, Json **out)
{
    Page page = page_of(call, connection_types_described(call->doc));
    *out = json_object(call->doc);
    page_put(&page, *out, "types");
    return NULL;
}

Error *tool_get_connection(Call *call, Json **out)
{
    Json *versions = NULL;
    TRY(load_registered(call, out));
    TRY(store_rows(call, &versions,
                   "SELECT version_no, name, config AS [config:json], v.created_at AS changed_at,"
                   "  coalesce(display_name, email) AS changed_by_name"
                   " FROM connection_version v LEFT JOIN user ON user.id = changed_by"
                   " WHERE connection_id = :connection_id ORDER BY version_no DESC"));
    Page page = page_of(call, versions);
    page_put(&page, *out, "versions");
    return NULL;
}

Error *tool_delete_connection(Call *call, Json **out)
{
    Json *connection = NULL, *user = NULL;
    AUTO(txn_close) Txn txn = {0};
    TRY(txn_begin(call, &txn));
    TRY(load_registered(call, &connection));
    TRY(store_row(call, &user,
                  "SELECT name FROM suite WHERE connection_id = :connection_id OR id IN (SELECT"
                  "  suite_id FROM dq_check WHERE source_connection_id = :connection_id"
                  "  AND archived_at IS NULL) LIMIT 1"));
    if (user)
        return hint(labelled(fail(call->arena, ERR_CONFLICT, "the suite %s uses this connection",
                                  json_str(user, "name")),
                             "connection_in_use"),
                    "Delete that suite, or its comparison, first.");
    TRY(store_row(call, out,
                  "DELETE FROM connection WHERE id = :connection_id"
                  " RETURNING 1 AS [deleted:bool], id AS connection_id, name"));
    TRY(audit_record(call, "connection.delete", arg_str(call, "connection_id"), *out, NULL));
    return txn_commit(&txn);
}
