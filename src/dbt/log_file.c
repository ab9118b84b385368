#include "dbt/log_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/first.h"
#include "base/secret.h"
#include "base/text.h"
#include "project/dotenv.h"
#include "project/project.h"

enum { TAIL_BYTES = 256 << 10, LONGEST_QUOTE = 400 };

static const char HEADING[] = "\n==============================";
static const char FAILURE[] = "[error] [MainThread]: Encountered an error:\n";

static const Project *project_writing_to(Arena *arena, const char *folder)
{
    const Project *project;
    if (!project_open_at(arena, path_parent(arena, folder), &project) &&
        text_is(project->target_dir.path, folder))
        return project;
    return !project_open(arena, &project) && text_is(project->target_dir.path, folder) ? project
                                                                                       : NULL;
}

static const char *log_path(Arena *arena, const Project *project)
{
    const char *folder = FIRST_OF(dotenv_variable(arena, "DBT_ENGINE_LOG_PATH"),
                                  dotenv_variable(arena, "DBT_LOG_PATH"),
                                  json_str(project->config, "log-path"), "logs");
    return path_join(arena, path_absolute(arena, project->dir, folder), "dbt.log");
}

/* Empty unless the file was written after that time. */
static const char *tail_of(Arena *arena, const char *path, double after)
{
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 ||
        (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 <= after)
        return "";
    char *text = arena_alloc_raw(arena, TAIL_BYTES + 1);
    ssize_t got =
        pread(fd, text, TAIL_BYTES, status.st_size > TAIL_BYTES ? status.st_size - TAIL_BYTES : 0);
    text[got > 0 ? got : 0] = '\0';
    return text;
}

/* The heading of each command holds its invocation id. */
static const char *failure_after(const char *log, const char *invocation_id)
{
    const char *own = invocation_id ? strstr(log, invocation_id) : NULL, *last = NULL;
    for (const char *at = strstr(own ? own : log, HEADING); at && (at = strstr(at, FAILURE));)
        last = at += strlen(FAILURE);
    return last;
}

/* Only the project's own errors are quoted: others may hold lines of the profile. */
static const char *quoted(Arena *arena, const char *error)
{
    size_t length = strcspn(error, "\n");
    if (text_starts(error, "Compilation Error") || text_starts(error, "Parsing Error"))
        length += error[length] ? 1 + strcspn(error + length + 1, "\n") : 0;
    Strings words =
        text_split(arena, secret_scrub(arena, arena_strndup(arena, error, length)), " \n");
    const char *text = text_join(arena, &words, " ");
    return arena_strndup(arena, text, utf8_fit(text, strlen(text), LONGEST_QUOTE));
}

const char *dbt_later_failure(Arena *arena, const Snapshot *snapshot)
{
    const Project *project =
        *snapshot->location == '/' ? project_writing_to(arena, snapshot->location) : NULL;
    if (!project)
        return NULL;
    const ArtifactInfo *results = &snapshot->files[ARTIFACT_RUN_RESULTS];
    double written = 0;
    time_parse(FIRST_OF(results->generated_at, ""), &written);
    const char *path = log_path(arena, project);
    const char *error = failure_after(tail_of(arena, path, written), results->invocation_id);
    return error ? arena_printf(arena, "A later dbt command failed and wrote no results: %s (%s).",
                                quoted(arena, error), path)
                 : NULL;
}
