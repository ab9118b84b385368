#include "project/seed.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/text.h"

enum { MOST_BYTES = 1 << 20, ROWS_CHECKED = 10 };

static Strings read_row(Arena *arena, const char **cursor, const char *delimiter)
{
    Strings fields = {0};
    const char *at = *cursor;
    for (bool more = !strchr("\r\n", *at); more; at += more) {
        Buf field = {.arena = arena};
        bool quoted = *at == '"';
        for (at += quoted; *at && (quoted || (*at != *delimiter && !strchr("\r\n", *at))); at++)
            if (*at == '"' && quoted && at[1] != '"')
                quoted = false;
            else
                buf_add(&field, *at == '"' && quoted ? at++ : at, 1);
        PUSH(arena, &fields, text_trim(arena, buf_text(&field)));
        more = *at == *delimiter;
    }
    *cursor = at + strspn(at, "\r\n");
    return fields;
}

const char *seed_columns(Arena *arena, const ProjectIndex *index, const ProjectNode *seed,
                         Strings *out)
{
    AUTO(arena_release) Arena scratch = {0};
    AUTO(fd_close)
    int fd = open(path_join(&scratch, index->project->dir, seed->path), O_RDONLY | O_CLOEXEC);
    size_t most = seed->size < MOST_BYTES ? seed->size : MOST_BYTES;
    char *text = arena_alloc_raw(&scratch, most + 1);
    ssize_t length = fd < 0 ? -1 : read(fd, text, most);
    if (length < 0)
        return fail_errno(arena, "cannot read %s", seed->path)->message;
    text[length] = '\0';
    if (strcspn(text, "\r\n") == strlen(text) && strlen(text) < (size_t)length)
        return arena_printf(arena, "%s is not UTF-8 text", seed->path);
    const char *at = text + (text_starts(text, "\xEF\xBB\xBF") ? 3 : 0);
    const char *delimiter = json_str(seed->config, "delimiter");
    delimiter = delimiter && *delimiter ? delimiter : ",";
    Strings header = read_row(arena, &at, delimiter);
    if (header.count == 1 && strpbrk(header.items[0], ",;\t|"))
        return arena_printf(arena, "the first row of %s has no %s in it: set the seed's delimiter",
                            seed->path, delimiter);
    bool names_all = header.count && !strings_have(&header, "");
    for (size_t row = 0; names_all && row < ROWS_CHECKED; row++)
        names_all = read_row(&scratch, &at, delimiter).count <= header.count;
    if (!names_all)
        return arena_printf(arena, "%s does not begin with a header that names each column",
                            seed->path);
    *out = header;
    return NULL;
}
