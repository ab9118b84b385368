#include "base/call.h"

#include "base/secret.h"

static atomic_bool stopping;

Call call_new(Arena *arena, Door door)
{
    return (Call){.arena = arena, .doc = json_doc(arena), .door = door};
}

static const Json *args_declaring(const Call *call, const char *name)
{
    if (!json_get(call->declared, name))
        bug("%s reads the undeclared argument %s", call->operation ? call->operation : "a call",
            name);
    return call->args;
}

Json *arg(const Call *call, const char *name)
{
    return json_get(args_declaring(call, name), name);
}

const char *arg_str(const Call *call, const char *name)
{
    return json_str(args_declaring(call, name), name);
}

int64_t arg_int(const Call *call, const char *name, int64_t otherwise)
{
    return json_int(args_declaring(call, name), name, otherwise);
}

double arg_real(const Call *call, const char *name, double otherwise)
{
    return json_real(args_declaring(call, name), name, otherwise);
}

bool arg_bool(const Call *call, const char *name)
{
    return json_true(args_declaring(call, name), name);
}

Strings arg_strings(const Call *call, const char *name)
{
    return json_strings(call->arena, arg(call, name));
}

bool call_cancelled(const Call *call)
{
    return stopping || (call->cancelled && *call->cancelled);
}

Error *call_check_cancelled(const Call *call)
{
    return call_cancelled(call) ? fail(call->arena, ERR_CANCELLED, "the call was cancelled") : NULL;
}

void calls_cancel_all(void)
{
    stopping = true;
}

void call_progress(const Call *call, double done, double total, const char *message)
{
    AUTO(arena_release) Arena scratch = {0};
    if (call->listener.progress)
        call->listener.progress(call->listener.context, done, total,
                                secret_scrub(&scratch, message));
}

void call_log(const Call *call, LogLevel level, const char *format, ...)
{
    AUTO(arena_release) Arena scratch = {0};
    va_list values;
    va_start(values, format);
    const char *message = secret_scrub(&scratch, arena_vprintf(&scratch, format, values));
    va_end(values);
    log_line(LOG_DEBUG, "%s", message);
    if (call->listener.log)
        call->listener.log(call->listener.context, level, message);
}

void call_note(Call *call, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PUSH(call->arena, &call->notes, arena_vprintf(call->arena, format, values));
    va_end(values);
}
