#include "quality/engine/sides.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "quality/engine/cell.h"

enum { DEFAULT_ROWS = 100000, ROW_LIMIT = 1500000, BYTE_LIMIT = 128 << 20 };

Error *validate_comparison(Arena *arena, const Json *config)
{
    const Json *source = json_get(config, "source"), *tolerance = json_get(config, "tolerance");
    double rows = json_real(config, "max_rows", DEFAULT_ROWS);
    if (json_get(source, "sampling"))
        return fail(arena, ERR_INVALID, "The source of a comparison cannot be sampled");
    if (json_get(source, "query"))
        TRY(arguments_check(arena, "a query source", source, "query"));
    else
        TRY(target_check(arena, &(Origin){0}, source));
    TRY(arguments_check(arena, "tolerance", tolerance, "absolute? relative?"));
    if (tolerance && !json_get(tolerance, "absolute") && !json_get(tolerance, "relative"))
        return fail(arena, ERR_INVALID, "tolerance needs absolute or relative");
    if (rows < 1 || rows > ROW_LIMIT)
        return fail(arena, ERR_INVALID, "max_rows must be from 1 to %d", ROW_LIMIT);
    return NULL;
}

typedef struct {
    Side *side;
    JsonDoc *doc;
    Arena *arena; /* for errors */
    size_t most_rows, bytes;
} Loading;

static Error *load_batch(void *context, const Cursor *cursor, const struct ArrowArrayView *batch,
                         bool *stop)
{
    Loading *loading = context;
    Side *side = loading->side;
    Arena *scratch = json_arena(loading->doc);
    *stop = side->rows.count + (size_t)batch->length > loading->most_rows;
    if (*stop)
        return hint(fail(loading->arena, ERR_LIMIT, "The %s has more than %zu rows", side->label,
                         loading->most_rows),
                    "Raise max_rows, or compare fewer rows with a query.");
    for (int64_t i = 0; i < batch->length; i++) {
        Json **row = NEW_ARRAY(scratch, Json *, side->columns.count);
        for (size_t j = 0; j < side->columns.count; j++) {
            row[j] = cursor_value(cursor, loading->doc, j, i);
            loading->bytes += sizeof(double) + yyjson_mut_get_len(row[j]);
        }
        PUSH(scratch, &side->rows, row);
    }
    if (loading->bytes > BYTE_LIMIT)
        return hint(fail(loading->arena, ERR_LIMIT, "The %s is larger than 128 MiB", side->label),
                    "Compare fewer columns or rows with a query.");
    return NULL;
}

static Error *load(Trial *trial, Arena *scratch, Target *target, const Source *source, Side *side)
{
    Arena *arena = trial->arena;
    Loading loading = {side, json_doc(scratch), arena,
                       (size_t)json_real(trial->config, "max_rows", DEFAULT_ROWS)};
    SqlList values = {0};
    for (size_t i = 0; i < source->fields.count; i++)
        PUSH(arena, &values, field_without_nan(target, source->fields.items[i]).value);
    side->columns = source->columns;
    return target_stream(target,
                         SQL(arena, "SELECT {} FROM {} AS t LIMIT {}",
                             SQL_JOIN(arena, ", ", &values), source->from,
                             sql_int(arena, (int64_t)loading.most_rows + 1)),
                         load_batch, &loading);
}

Error *sides_read(Trial *trial, Arena *scratch, Side *source, Side *target)
{
    Target *own = trial->target;
    Source tested = own->whole;
    *source = (Side){.label = "source"};
    *target = (Side){.label = "target"};
    if (json_get(trial->config, "target_query")) {
        Target unsampled = *own;
        unsampled.from = own->whole.from;
        TRY(target_query(&unsampled, json_str(trial->config, "target_query"), &tested));
    }
    TRY(load(trial, scratch, own, &tested, target));
    /* Holding one connection while waiting for another could wait for ever. */
    target_let_go(own);
    const Origin *origin = trial->check->source ? trial->check->source : &own->origin;
    const Json *spec = json_get(trial->config, "source");
    AUTO(target_close) Target *other = NULL;
    TRY(json_get(spec, "query")
            ? target_open_query(own->call, origin, json_str(spec, "query"), &other)
            : target_open(own->call, origin, spec, &other));
    return load(trial, scratch, other, &other->whole, source);
}

const char *cell_key(Arena *scratch, const Json *cell, Likeness likeness)
{
    Moment moment;
    if (yyjson_mut_is_null((Json *)cell))
        return NULL;
    const char *text = scalar_text(scratch, cell);
    if (likeness == AS_TEXT || text_is_nocase(text + (*text == '-'), "infinity"))
        return text;
    if (likeness == AS_NUMBERS)
        return number_key(scratch, text);
    return moment_read_unambiguous(cell_of(text), &moment)
               ? arena_printf(scratch, "%" PRId64 ".%06d", moment.seconds, moment.micros)
               : NULL;
}

static bool all_convert(Arena *scratch, const Side *side, size_t column, Likeness likeness)
{
    for (size_t i = 0; i < side->rows.count; i++) {
        Json *cell = side->rows.items[i][column];
        if (!yyjson_mut_is_null(cell) && !cell_key(scratch, cell, likeness))
            return false;
    }
    return true;
}

Likeness sides_likeness(Arena *scratch, const Side *const sides[2], const size_t columns[2])
{
    for (size_t i = 0; i < 2; i++) {
        TypeKind kind = sides[i]->columns.items[columns[i]].kind;
        Likeness likeness = kind_is_moment(kind) ? AS_MOMENTS : AS_NUMBERS;
        if ((kind_is_moment(kind) || kind_is_number(kind)) &&
            all_convert(scratch, sides[0], columns[0], likeness) &&
            all_convert(scratch, sides[1], columns[1], likeness))
            return likeness;
    }
    return AS_TEXT;
}
