#include "base/caller.h"

const Caller *caller_copy(Arena *arena, const Caller *caller)
{
    if (!caller)
        return NULL;
    Caller *copy = NEW(arena, Caller);
    *copy = *caller;
    copy->user_id = arena_strdup(arena, caller->user_id);
    copy->email = arena_strdup(arena, caller->email);
    copy->key_id = arena_strdup(arena, caller->key_id);
    return copy;
}

const char *caller_id(const Caller *caller)
{
    return caller ? caller->user_id : LOCAL_USER_ID;
}

bool caller_is_admin(const Caller *caller)
{
    return !caller || caller->role == ROLE_ADMIN;
}
