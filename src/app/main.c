#include <stdio.h>

#include "app/cli_door.h"
#include "app/command_line.h"
#include "app/help.h"
#include "app/stop.h"
#include "base/setting.h"
#include "dbt/for_warehouses.h"
#include "project/project.h"
#include "registry/catalog.h"
#include "store/store.h"

static const char *project_folder(Arena *arena)
{
    FoundPath found;
    return project_locate(arena, &found) ? NULL : found.path;
}

static int run(Arena *arena, char **words)
{
    JsonDoc *doc = json_doc(arena);
    CommandLine line;
    Error *error = command_line_read(doc, words, &line);
    if (error)
        return cli_fail(arena, error, EXIT_USAGE);
    if (line.version) {
        puts("plumbline " PLUMBLINE_VERSION);
        return 0;
    }
    if (line.help || !line.tool) {
        fputs(line.tool ? operation_help(arena, line.tool) : program_help(doc),
              line.help ? stdout : stderr);
        return line.help ? 0 : EXIT_USAGE;
    }
    error = settings_check(arena);
    error = error ? error : catalog_check_settings(arena);
    if (error)
        return cli_fail(arena, error, 1);
    log_configure(setting_bool("debug") ? LOG_DEBUG : LOG_WARNING, false);
    return cli_run(arena, line.tool, line.arguments, line.json);
}

int main(int count, char **words)
{
    static Arena arena; /* settings point into it, so it is never released */
    stop_on_signals();
    store_set_project_finder(project_folder);
    user_dbt = &dbt_for_warehouses;
    stop_process(run(&arena, words + (count > 0)));
}
