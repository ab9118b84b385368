#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/yaml.h"
#include "project/files.h"

enum { LARGEST_FILE_MB = 64, FILES_WORTH_THREADS = 32 };

/* The files that one thread read in one go. It is freed with the last index that uses any. */
typedef struct FileBatch {
    Arena arena;
    JsonDoc *doc;
    atomic_size_t users;
} FileBatch;

typedef struct {
    VEC(ListedFile *) files;
    FileBatch **batches; /* by worker */
} Reading;

const char *text_stripped(const char *text, size_t *length, int *first_line)
{
    size_t before = py_space_before(text, *length);
    *length -= before + py_space_after(text + before, *length - before);
    *first_line = 1;
    for (size_t i = 0; i < before; i++)
        *first_line += text[i] == '\n';
    return text + before;
}

Error *parse_stripped(Arena *arena, const char *text, size_t length, Syntax **out)
{
    int line;
    text = text_stripped(text, &length, &line);
    return jinja_parse(arena, text, length, line, out);
}

static Error *read_content(FileBatch *batch, const ListedFile *file, FileContent *content)
{
    Arena *arena = &batch->arena;
    if (file->role == ROLE_SEED)
        return NULL;
    if (file->stamp.size > (uint64_t)LARGEST_FILE_MB << 20)
        return fail(arena, ERR_LIMIT, "it is larger than %d MB", LARGEST_FILE_MB);
    char *text;
    TRY(file_read(arena, file->full_path, &text, &content->length));
    content->text = text;
    if (file->role == ROLE_YAML)
        return yaml_parse(batch->doc, file->path, text, content->length, (Json **)&content->yaml);
    if (text_ends(file->path, ".py") || (file->role == ROLE_DOCS && !strstr(text, "enddocs")))
        return NULL;
    return parse_stripped(arena, text, content->length, (Syntax **)&content->body);
}

/* File times advance in ticks, which on some file systems are seconds long. */
static bool has_settled(FileStamp stamp)
{
    double age = clock_now() - (double)stamp.changed / 1e9;
    return age < -60 || age > (stamp.changed % 1000000000 ? 0.03 : 2.1);
}

static void read_one(void *context, size_t index, size_t worker)
{
    Reading *reading = context;
    ListedFile *file = reading->files.items[index];
    FileBatch *batch = reading->batches[worker];
    FileContent *content = NEW(&batch->arena, FileContent);
    *content = (FileContent){file->stamp, has_settled(file->stamp), .batch = batch};
    content->error = read_content(batch, file, content);
    file->content = content;
}

static void batch_release(void *handle)
{
    FileBatch *batch = handle;
    if (--batch->users)
        return;
    Arena arena = batch->arena;
    arena_release(&arena);
}

static void batch_keep(Arena *arena, FileBatch *batch)
{
    batch->users++;
    arena_defer(arena, batch_release, batch);
}

static FileBatch *batch_new(Arena *owner)
{
    Arena arena = {0};
    FileBatch *batch = NEW(&arena, FileBatch);
    batch->arena = arena;
    batch->doc = json_doc(&batch->arena);
    batch_keep(owner, batch);
    return batch;
}

bool files_read(Arena *arena, Listing *listing, const Listing *earlier)
{
    AUTO(arena_release) Arena scratch = {0};
    Map known = {0};
    for (size_t i = 0; earlier && i < earlier->files.count; i++)
        map_put(&scratch, &known, earlier->files.items[i].full_path, &earlier->files.items[i]);
    Reading reading = {.batches = NEW_ARRAY(&scratch, FileBatch *, parallel_workers())};
    for (size_t i = 0; i < listing->files.count; i++) {
        ListedFile *file = &listing->files.items[i];
        const ListedFile *old = map_get(&known, file->full_path);
        if (old && old->role == file->role && old->content->settled &&
            !memcmp(&old->stamp, &file->stamp, sizeof file->stamp))
            file->content = old->content;
        else
            PUSH(&scratch, &reading.files, file);
    }
    for (size_t i = 0; i < parallel_workers(); i++)
        reading.batches[i] = batch_new(&scratch);
    if (reading.files.count >= FILES_WORTH_THREADS)
        parallel_for(reading.files.count, read_one, &reading);
    else
        for (size_t i = 0; i < reading.files.count; i++)
            read_one(&reading, i, 0);
    bool settled = true;
    for (size_t i = 0; i < listing->files.count; i++) {
        batch_keep(arena, listing->files.items[i].content->batch);
        settled &= listing->files.items[i].content->settled;
    }
    return settled;
}
