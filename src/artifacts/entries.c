#include "artifacts/entries.h"

#include <math.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"
#include "base/thread.h"

enum {
    WINDOW_BYTES = 96 << 10, /* stays in the processor's cache, and malloc reuses it */
    LONGEST_TOKEN = 16,      /* an error this near the window's end may be the window's doing */
    LEVELS_ABOVE_ENTRY = 2,
};

/* yyjson is fastest when it may overwrite its input, but the file's text is needed again later.
 * So it parses a copy, one window at a time. Punctuation between entries is read from the file. */
typedef struct {
    Arena *errors, *scratch;
    JsonSpan file;
    size_t at, stop_at;
    char *window;
    size_t window_start, window_end, window_capacity;
    void *values;
    size_t values_capacity;
    Buf section, key;
    EntryVisitor *visit;
    void *context;
} Reader;

static Error stopped; /* not a failure: the reader has come to the next stretch */

/* A parse in place makes one allocation, so one block serves every entry in turn. */
static void *grow_values(void *context, void *old, size_t old_size, size_t size)
{
    Reader *reader = context;
    if (size > reader->values_capacity) {
        reader->values_capacity = size * 2;
        reader->values = arena_grow(reader->scratch, old, old_size, reader->values_capacity);
    }
    return reader->values;
}

static void *take_values(void *context, size_t size)
{
    return grow_values(context, NULL, 0, size);
}

static void keep_values(void *context, void *values)
{
    (void)context;
    (void)values;
}

static void slide_window(Reader *reader, size_t wanted)
{
    size_t left = reader->file.length - reader->at, size = wanted < left ? wanted : left;
    if (size + YYJSON_PADDING_SIZE > reader->window_capacity) {
        reader->window_capacity = size + YYJSON_PADDING_SIZE;
        reader->window = arena_alloc_raw(reader->scratch, reader->window_capacity);
    }
    memcpy(reader->window, reader->file.text + reader->at, size);
    memset(reader->window + size, 0, YYJSON_PADDING_SIZE);
    reader->window_start = reader->at;
    reader->window_end = reader->at + size;
}

static Error *malformed(const Reader *reader, size_t at, const char *cause)
{
    if (at >= reader->file.length)
        return hint(fail(reader->errors, ERR_FAILED,
                         "it is cut short: the JSON ends unfinished at byte %zu",
                         reader->file.length),
                    "If dbt is still writing it, wait and try again. Otherwise run dbt again, or "
                    "copy the file anew.");
    return fail(reader->errors, ERR_FAILED, "invalid JSON at byte %zu: %s", at, cause);
}

/* The next byte that is not white space, without taking it; 0 at the end. */
static char peek(Reader *reader)
{
    for (; reader->at < reader->file.length; reader->at++) {
        char byte = reader->file.text[reader->at];
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')
            return byte;
    }
    return '\0';
}

static bool take(Reader *reader, char byte)
{
    if (peek(reader) != byte)
        return false;
    reader->at++;
    return true;
}

/* A container's descendants lie between it and the next value. Few of them cannot be deep. */
static bool nests_deeper(yyjson_val *value, ptrdiff_t room)
{
    if (!yyjson_is_ctn(value))
        return false;
    yyjson_val *end = unsafe_yyjson_get_next(value);
    if (!room || end - value <= room)
        return !room;
    for (yyjson_val *inner = value + 1; inner < end; inner = unsafe_yyjson_get_next(inner))
        if (nests_deeper(inner, room - 1))
            return true;
    return false;
}

static Error *read_value(Reader *reader, Entry *entry)
{
    const yyjson_read_flag flags =
        YYJSON_READ_INSITU | YYJSON_READ_STOP_WHEN_DONE | ARTIFACT_SYNTAX;
    const yyjson_alc memory = {take_values, grow_values, keep_values, reader};
    if (!peek(reader))
        return malformed(reader, reader->at, "unexpected character");
    if (reader->at >= reader->window_end)
        slide_window(reader, WINDOW_BYTES);
    for (;;) {
        size_t visible = reader->window_end - reader->at;
        yyjson_read_err error;
        yyjson_doc *doc = yyjson_read_opts(reader->window + (reader->at - reader->window_start),
                                           visible, flags, &memory, &error);
        size_t reached = doc ? yyjson_doc_get_read_size(doc) : error.pos;
        if (reached + LONGEST_TOKEN > visible && reader->window_end < reader->file.length) {
            slide_window(reader, visible * 2 < WINDOW_BYTES ? WINDOW_BYTES : visible * 2);
            continue;
        }
        if (!doc)
            return malformed(reader, reader->at + reached, error.msg);
        entry->value = yyjson_doc_get_root(doc);
        if (nests_deeper(entry->value, NESTING_LIMIT - LEVELS_ABOVE_ENTRY))
            return fail(reader->errors, ERR_LIMIT,
                        "the value at byte %zu is nested more than %d deep", reader->at,
                        NESTING_LIMIT);
        entry->span = (JsonSpan){reader->file.text + reader->at, reached};
        entry->copy = reader->window + (reader->at - reader->window_start);
        reader->at += reached;
        return NULL;
    }
}

static Error *read_key(Reader *reader, Buf *key)
{
    Entry name = {0};
    if (peek(reader) != '"')
        return malformed(reader, reader->at, "expected a key in quotes");
    TRY(read_value(reader, &name));
    buf_cut(key, 0);
    buf_add(key, yyjson_get_str(name.value), yyjson_get_len(name.value));
    return take(reader, ':') ? NULL : malformed(reader, reader->at, "expected a colon");
}

static Error *read_item(Reader *reader, const char *key)
{
    Entry entry = {.section = buf_text(&reader->section), .key = key};
    TRY(read_value(reader, &entry));
    reader->visit(reader->context, &entry);
    return NULL;
}

static Error *read_element(Reader *reader)
{
    return read_item(reader, NULL);
}

static Error *read_member(Reader *reader)
{
    if (peek(reader) && reader->at >= reader->stop_at)
        return &stopped;
    TRY(read_key(reader, &reader->key));
    return read_item(reader, buf_text(&reader->key));
}

static Error *read_rest(Reader *reader, char closing, Error *(*read_one)(Reader *))
{
    while (take(reader, ','))
        TRY(read_one(reader));
    return take(reader, closing)
               ? NULL
               : malformed(reader, reader->at, "expected a comma or a closing bracket");
}

static Error *read_until(Reader *reader, char closing, Error *(*read_one)(Reader *))
{
    if (take(reader, closing))
        return NULL;
    TRY(read_one(reader));
    return read_rest(reader, closing, read_one);
}

static Error *read_section(Reader *reader)
{
    TRY(read_key(reader, &reader->section));
    if (take(reader, '{'))
        return read_until(reader, '}', read_member);
    if (take(reader, '['))
        return read_until(reader, ']', read_element);
    return read_element(reader);
}

static Error *not_an_object(Reader *reader)
{
    const char *text = reader->file.text + reader->at;
    if (reader->at == reader->file.length)
        return hint(fail(reader->errors, ERR_FAILED, "it is empty"),
                    "If dbt is still writing it, wait and try again. Otherwise run dbt again.");
    if (text_starts(text, "\xFF\xFE") || text_starts(text, "\xFE\xFF"))
        return hint(fail(reader->errors, ERR_FAILED, "it is encoded as UTF-16"),
                    "Save it as UTF-8, as dbt writes it.");
    if (text_starts(text, "\x1F\x8B"))
        return hint(fail(reader->errors, ERR_FAILED, "it is compressed with gzip"), "Unpack it.");
    return fail(reader->errors, ERR_FAILED,
                "it is not a dbt artifact: no JSON object starts at byte %zu", reader->at);
}

static Error *read_from(Reader *reader, const Stretch *stretch)
{
    reader->at = stretch->start;
    if (stretch->section) {
        buf_puts(&reader->section, stretch->section);
        TRY(read_until(reader, '}', read_member));
        TRY(read_rest(reader, '}', read_section));
    } else {
        reader->at += text_starts(reader->file.text, "\xEF\xBB\xBF") ? 3 : 0;
        if (!take(reader, '{'))
            return not_an_object(reader);
        TRY(read_until(reader, '}', read_section));
    }
    peek(reader);
    return reader->at == reader->file.length
               ? NULL
               : malformed(reader, reader->at, "text follows the last brace");
}

typedef struct {
    Arena arena;
    Error *error;
    bool arrived;
} Outcome;

typedef struct {
    JsonSpan file;
    EntryVisitor *visit;
    const Stretch *stretches;
    size_t count;
    Outcome *outcomes;
} Reading;

static void read_stretch(void *context, size_t index, size_t worker)
{
    (void)worker;
    const Reading *reading = context;
    const Stretch *stretch = &reading->stretches[index];
    const Stretch next = index + 1 < reading->count ? stretch[1] : (Stretch){SIZE_MAX};
    Outcome *outcome = &reading->outcomes[index];
    AUTO(arena_release) Arena scratch = {0};
    Reader reader = {
        .errors = &outcome->arena,
        .scratch = &scratch,
        .file = reading->file,
        .stop_at = next.start,
        .section.arena = &scratch,
        .key.arena = &scratch,
        .visit = reading->visit,
        .context = stretch->context,
    };
    Error *error = read_from(&reader, stretch);
    outcome->error = error == &stopped ? NULL : error;
    outcome->arrived = !next.section || (error == &stopped && reader.at == next.start &&
                                         text_is(buf_text(&reader.section), next.section));
}

Error *entries_read_stretches(Arena *arena, JsonSpan file, EntryVisitor *visit,
                              const Stretch *stretches, size_t count, bool *proved)
{
    Reading reading = {file, visit, stretches, count, NEW_ARRAY(arena, Outcome, count)};
    parallel_for(count, read_stretch, &reading);
    Error *error = NULL;
    *proved = true;
    for (size_t i = 0; i < count; i++) {
        if (*proved && !error) {
            error = error_copy(arena, reading.outcomes[i].error);
            *proved = reading.outcomes[i].arrived;
        }
        arena_release(&reading.outcomes[i].arena);
    }
    return error;
}

Error *entries_read(Arena *arena, JsonSpan file, EntryVisitor *visit, void *context)
{
    bool proved;
    return entries_read_stretches(arena, file, visit, &(Stretch){.context = context}, 1, &proved);
}

JsonSpan entry_string(Arena *arena, const Entry *entry, yyjson_val *string)
{
    const char *text = yyjson_get_str(string), *written = entry->span.text + (text - entry->copy);
    size_t length = yyjson_get_len(string);
    return (JsonSpan){memcmp(text, written, length) ? arena_strndup(arena, text, length) : written,
                      length};
}

const char *text_whole(Arena *arena, const char *bytes, size_t length)
{
    if (!length)
        return NULL;
    if (!memchr(bytes, '\0', length))
        return arena_strndup(arena, bytes, length);
    Buf text = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        if (bytes[i])
            buf_putc(&text, bytes[i]);
        else
            buf_puts(&text, "\uFFFD");
    }
    return buf_text(&text);
}

const char *value_text(Arena *arena, yyjson_val *value)
{
    if (yyjson_is_num(value))
        return json_text(arena, yyjson_val_mut_copy(json_doc(arena), value));
    return yyjson_is_str(value) ? text_whole(arena, yyjson_get_str(value), yyjson_get_len(value))
                                : NULL;
}

const char *member_text(Arena *arena, yyjson_val *object, const char *key)
{
    return value_text(arena, yyjson_obj_get(object, key));
}

double member_number(yyjson_val *object, const char *key)
{
    yyjson_val *value = yyjson_obj_get(object, key);
    return yyjson_is_num(value) && isfinite(yyjson_get_num(value)) ? yyjson_get_num(value) : NAN;
}

const char *pool_text(TextPool *pool, const char *bytes, size_t length)
{
    const char *text = length ? map_getn(&pool->known, bytes, length) : NULL;
    if (!text && (text = text_whole(pool->arena, bytes, length)))
        map_put(pool->arena, &pool->known, text, text);
    return text;
}

const char *pool_value(TextPool *pool, yyjson_val *value)
{
    return yyjson_is_str(value) ? pool_text(pool, yyjson_get_str(value), yyjson_get_len(value))
                                : NULL;
}

bool names_include(const Strings *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (text_is_nocase(names->items[i], name))
            return true;
    return false;
}
