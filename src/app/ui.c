/* `plumbline ui` */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/http/credentials.h"
#include "app/http/server.h"
#include "automation/automation.h"
#include "base/file.h"
#include "base/process.h"
#include "base/scratch.h"
#include "base/setting.h"
#include "base/text.h"
#include "registry/declared.h"
#include "registry/handler.h"

static void settle_for_one_user(Arena *arena)
{
    Strings all = {0};
    for (const Toolset *toolset = toolsets; toolset->name; toolset++)
        PUSH(arena, &all, toolset->name);
    if (!setting("toolsets"))
        setting_give("toolsets", text_join(arena, &all, ","));
    setting_give("rate_limit", "off");
    unsetenv("PLUMBLINE_PUBLIC_URL"); /* that is the address of the team's server */
}

/* Other users can read a program's arguments, so the link travels in a private file. The browser
 * gets a session of its own, to outlive this process. */
static Error *open_browser(Call *call, const char *link)
{
    static const char launch[] = "browser=$(command -v \"${BROWSER:-xdg-open}\") &&"
                                 " setsid -f \"$browser\" \"$1\" >/dev/null 2>&1";
    Arena *arena = call->arena;
    const char *folder;
    TRY(scratch_folder(arena, &folder));
    const char *file = arena_printf(arena, "%s/plumbline.html", folder),
               *html = arena_printf(
                   arena, "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=%s\">",
                   link);
    TRY(file_write(arena, file, html, strlen(html)));
    Captured done;
    TRY(process_run(call, &(Program){ARGV(arena, "sh", "-c", launch, "sh", file)}, 10, &done));
    return done.exit_code ? fail(arena, ERR_NOT_FOUND, "neither BROWSER nor xdg-open was found")
                          : NULL;
}

static Error *serve_local_user(Call *call)
{
    AUTO(arena_release) Arena while_serving = {0};
    Call opening = call_new(&while_serving, DOOR_CLI);
    const char *url, *token = credentials_for_local_user(call->arena);
    ListenPlan plan = {arena_printf(call->arena, "127.0.0.1:%d", (int)arg_int(call, "port", 0))};
    TRY(server_start(call->arena, plan, &url));
    const char *link = arena_printf(call->arena, "%s/#token=%s", url, token);
    printf("plumbline is at %s\nThe link signs one browser in. Ctrl-C stops the server.\n", link);
    fflush(stdout);
    Error *error = arg_bool(call, "no_browser") ? NULL : open_browser(&opening, link);
    if (error)
        fprintf(stderr, "Open the link yourself: %s.\n", error->message);
    server_run_until_stopped();
    return NULL;
}

Error *command_ui(Call *call, Json **out)
{
    (void)out;
    settle_for_one_user(call->arena);
    TRY(automation_start(call->arena));
    Error *error = serve_local_user(call);
    automation_stop();
    return error;
}
