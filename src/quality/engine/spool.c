#include "quality/engine/spool.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/scratch.h"
#include "quality/engine/csv_reader.h"

static void free_line(void *spool)
{
    free(((Spool *)spool)->line);
}

/* The folder goes at once, so that not even a kill leaves data behind. */
Error *spool_open(Arena *errors, Arena *owner, Spool **out)
{
    AUTO(arena_release) Arena briefly = {0};
    const char *folder = NULL;
    *out = NEW(owner, Spool);
    (*out)->errors = errors;
    arena_defer(owner, free_line, *out);
    TRY(error_copy(errors, scratch_folder(&briefly, &folder)));
    return error_copy(
        errors, stream_open(owner, path_join(&briefly, folder, "rows"), "w+be", &(*out)->file));
}

void spool_add(Spool *spool, const char *line)
{
    size_t length = strlen(line);
    spool->bytes += length + 1;
    (void)fwrite(line, 1, length, spool->file);
    (void)fputc('\n', spool->file);
}

static Error *disk_error(const Spool *spool)
{
    return hint(fail_errno(spool->errors, "Cannot keep rows in a scratch file"),
                "Set TMPDIR to a folder with more room.");
}

Error *spool_rewind(Spool *spool)
{
    return fflush(spool->file) != 0 || ferror(spool->file) || fseek(spool->file, 0, SEEK_SET) != 0
               ? disk_error(spool)
               : NULL;
}

Error *spool_next(Spool *spool, JsonDoc *doc, Json **value)
{
    ssize_t length = getline(&spool->line, &spool->capacity, spool->file);
    *value = NULL;
    if (length <= 0)
        return feof(spool->file) ? NULL : disk_error(spool);
    spool->line[--length] = '\0';
    return error_copy(spool->errors, json_parse(doc, spool->line, (size_t)length, value));
}
