/* `plumbline serve` */
#include "app/http/server.h"
#include "auth/sign_in/mode.h"
#include "automation/automation.h"
#include "base/file.h"
#include "base/setting.h"
#include "registry/handler.h"

static Error *read_tls(Call *call, ListenPlan *plan)
{
    const char *certificate = arg_str(call, "tls_cert"), *key = arg_str(call, "tls_key");
    if (!certificate && !key)
        return NULL;
    if (!certificate || !key)
        return fail(call->arena, ERR_CONFIG, "HTTPS needs both --tls-cert and --tls-key");
    TRY(file_read(call->arena, certificate, (char **)&plan->certificate, NULL));
    return file_read(call->arena, key, (char **)&plan->key, NULL);
}

Error *command_serve(Call *call, Json **out)
{
    (void)out;
    ListenPlan plan = {.address = arg_str(call, "listen")};
    const char *url;
    TRY(read_tls(call, &plan));
    TRY(sign_in_check_settings(call));
    log_configure(setting_bool("debug") ? LOG_DEBUG : LOG_INFO, true);
    TRY(automation_start(call->arena));
    Error *error = server_start(call->arena, plan, &url);
    if (!error) {
        if (sign_in_mode() == SIGN_IN_BYPASS)
            log_line(LOG_WARNING,
                     "AUTH_DEV_BYPASS is on: anyone who reaches this server is an admin");
        log_line(LOG_INFO, "listening at %s with sign-in by %s", url, sign_in_mode_name());
        server_run_until_stopped();
    }
    automation_stop();
    return error;
}
