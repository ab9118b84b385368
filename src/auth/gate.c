#include "auth/gate.h"

#include "base/text.h"
#include "store/store.h"

static const char *const ROLES[] = {"viewer", "member", "admin"};
static const char *const LEVELS[] = {"none", "view", "edit", "admin", "owner"};
static const char *const SCOPES[] = {"read", "write", "admin", "dbt", "query"};

/* What a gate can be `on`: how its suite is found, and where its ids are listed. */
typedef struct {
    const char *name, *find_suite, *listed_by;
} Subject;

static const Subject SUBJECTS[] = {
    {"suite", "SELECT id AS suite_id FROM suite WHERE id = $1", "list_suites"},
    {"run", "SELECT suite_id FROM run WHERE id = $1", "list_runs"},
    {"incident", "SELECT suite_id FROM incident WHERE id = $1", "list_incidents"},
    {"schedule", "SELECT suite_id FROM schedule WHERE id = $1", "list_schedules"},
    {"trigger_binding", "SELECT suite_id FROM trigger_binding WHERE id = $1",
     "list_trigger_bindings"},
};

static size_t index_of(const char *const *names, size_t count, const char *name)
{
    size_t index = 0;
    while (index < count && !text_is(names[index], name))
        index++;
    return index;
}

/* A misspelt gate must not open its tool. */
static size_t declared_index(const char *const *names, size_t count, const char *name)
{
    size_t index = index_of(names, count, name);
    if (index == count)
        bug("a gate names the unknown %s", name ? name : "(nothing)");
    return index;
}

const char *role_name(Role role)
{
    return ROLES[role];
}

Role role_named(const char *name)
{
    return (Role)(index_of(ROLES, COUNT_OF(ROLES), name) % COUNT_OF(ROLES));
}

const char *suite_level_name(SuiteLevel level)
{
    return LEVELS[level];
}

unsigned scopes_named(const Json *names)
{
    unsigned scopes = 0;
    EACH_ITEM (name, names) {
        size_t index = index_of(SCOPES, COUNT_OF(SCOPES), yyjson_mut_get_str(name));
        scopes |= index < COUNT_OF(SCOPES) ? 1U << index : 0;
    }
    return scopes;
}

Json *scope_names(JsonDoc *doc, unsigned scopes)
{
    Json *names = json_array(doc);
    for (size_t i = 0; i < COUNT_OF(SCOPES); i++)
        if (scopes & (1U << i))
            json_add(names, json_string(doc, SCOPES[i]));
    return names;
}

Error *suite_level(Call *call, const char *suite_id, SuiteLevel *level)
{
    Json *row = NULL;
    TRY(store_row(call, &row,
                  "SELECT CASE WHEN created_by = @user THEN 'owner' WHEN @admin THEN 'admin'"
                  "  ELSE (SELECT permission FROM share WHERE suite_id = $1 AND user_id = @user)"
                  "  END AS level FROM suite WHERE id = $1",
                  suite_id));
    *level = index_of(LEVELS, COUNT_OF(LEVELS), json_str(row, "level")) % COUNT_OF(LEVELS);
    if (call->caller && call->caller->role == ROLE_VIEWER && *level > LEVEL_VIEW)
        *level = LEVEL_VIEW;
    return NULL;
}

static const Subject *subject_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SUBJECTS); i++)
        if (text_is(SUBJECTS[i].name, name))
            return &SUBJECTS[i];
    bug("a gate is on the unknown %s", name);
}

static Error *check_suite(Call *call, const Json *gate)
{
    Arena *arena = call->arena;
    const Subject *subject = subject_named(json_str(gate, "on"));
    SuiteLevel needed = declared_index(LEVELS, COUNT_OF(LEVELS), json_str(gate, "needs"));
    const char *id = arg_str(call, json_str(gate, "arg"));
    if (!id)
        return NULL; /* a list, which its handler limits with SUITE_VISIBLE */
    Json *row = NULL;
    SuiteLevel level = LEVEL_NONE;
    TRY(store_query_row(call, &row,
                        (StoreStatement){NULL, (const char *[]){subject->find_suite, id}, 2}));
    TRY(suite_level(call, json_str(row, "suite_id"), &level));
    if (level == LEVEL_NONE) /* hidden and absent answer alike */
        return hint(labelled(fail(arena, ERR_NOT_FOUND, "%s %s not found",
                                  text_replace(arena, subject->name, "_", " "), id),
                             arena_printf(arena, "%s_not_found", subject->name)),
                    arena_printf(arena, "Call %s for those that you can see.", subject->listed_by));
    if (level < needed)
        return hint(labelled(fail(arena, ERR_FORBIDDEN,
                                  "this requires '%s' on the suite, and you have '%s'",
                                  LEVELS[needed], LEVELS[level]),
                             "suite_forbidden"),
                    "Ask the suite's owner or an admin.");
    return NULL;
}

static const char *scope_needed(const Json *gate)
{
    const char *role = json_str(gate, "role"), *needs = json_str(gate, "needs");
    if (json_str(gate, "scope"))
        return json_str(gate, "scope");
    if (text_is(role, "admin"))
        return "admin";
    return text_is(role, "member") || (needs && !text_is(needs, "view")) ? "write" : "read";
}

static Error *check_caller(Call *call, const Json *gate)
{
    const char *role = json_str(gate, "role"), *scope = scope_needed(gate);
    if (role && call->caller->role < declared_index(ROLES, COUNT_OF(ROLES), role))
        return hint(labelled(fail(call->arena, ERR_FORBIDDEN,
                                  "this requires the workspace role '%s', and you have '%s'", role,
                                  ROLES[call->caller->role]),
                             "workspace_role_required"),
                    "An admin can change roles.");
    if (!(call->caller->scopes & (1U << declared_index(SCOPES, COUNT_OF(SCOPES), scope))))
        return hint(labelled(fail(call->arena, ERR_FORBIDDEN,
                                  "this requires an API key with the scope '%s'", scope),
                             "scope_required"),
                    "create_key takes the scopes of a new key.");
    return NULL;
}

Error *gate_check(Call *call, const Json *gate)
{
    if (!call->caller && call->door == DOOR_HTTP)
        return fail(call->arena, ERR_UNAUTHENTICATED, "sign in, or send an API key");
    if (!gate)
        return NULL;
    if (call->caller)
        TRY(check_caller(call, gate));
    return json_get(gate, "on") ? check_suite(call, gate) : NULL;
}
