#include "warehouse/query.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/setting.h"
#include "base/thread.h"
#include "warehouse/driver.h"
#include "warehouse/value.h"

static const double WATCH_SECONDS = 0.05;

/* A thread that interrupts the statement once the call is cancelled or its time is up. */
typedef struct {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t finished;
    bool running;
} Watch;

struct Cursor {
    Connection *connection;
    double seconds, deadline;
    Watch watch;
    struct AdbcStatement statement;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    struct ArrowArrayView view;
    bool batch_unread;
    TableColumns columns;
    ValueType *types;
};

static void *watch_statement(void *context)
{
    Cursor *cursor = context;
    LOCKED(&cursor->watch.mutex);
    while (cursor->watch.running) {
        /* Repeated, since an engine forgets an interruption that comes between two steps. */
        if (call_cancelled(cursor->connection->call) || clock_steady() > cursor->deadline)
            (void)AdbcStatementCancel(&cursor->statement, NULL);
        cond_wait_for(&cursor->watch.finished, &cursor->watch.mutex, WATCH_SECONDS);
    }
    return NULL;
}

static void watch_start(Cursor *cursor)
{
    cursor->watch = (Watch){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER, .running = true};
    cursor->watch.thread = thread_start(watch_statement, cursor);
}

static void watch_stop(Watch *watch)
{
    if (!watch->running)
        return;
    {
        LOCKED(&watch->mutex);
        watch->running = false;
        pthread_cond_signal(&watch->finished);
    }
    pthread_join(watch->thread, NULL);
}

static Error *interruption(const Cursor *cursor)
{
    Call *call = cursor->connection->call;
    TRY(call_check_cancelled(call));
    if (clock_steady() <= cursor->deadline)
        return NULL;
    return hint(fail(call->arena, ERR_TIMEOUT, "Query timed out after %g seconds", cursor->seconds),
                cursor->connection->budget > 0
                    ? NULL
                    : "Read less data, or raise the limit with --query-timeout.");
}

static Error *bind_texts(Cursor *cursor, const Strings *texts)
{
    struct ArrowSchema schema;
    struct ArrowArray row;
    ArrowSchemaInit(&schema);
    int failed = ArrowSchemaSetTypeStruct(&schema, (int64_t)texts->count);
    for (size_t i = 0; !failed && i < texts->count; i++)
        failed = ArrowSchemaSetType(schema.children[i], NANOARROW_TYPE_STRING) ||
                 ArrowSchemaSetName(schema.children[i], "");
    failed =
        failed || ArrowArrayInitFromSchema(&row, &schema, NULL) || ArrowArrayStartAppending(&row);
    for (size_t i = 0; !failed && i < texts->count; i++)
        failed = ArrowArrayAppendString(row.children[i], ArrowCharView(texts->items[i]));
    if (failed || ArrowArrayFinishElement(&row) || ArrowArrayFinishBuildingDefault(&row, NULL))
        bug("out of memory");
    Error *error = DRIVER(cursor->connection->call->arena, AdbcStatementBind, &cursor->statement,
                          &row, &schema);
    if (row.release)
        row.release(&row);
    if (schema.release)
        schema.release(&schema);
    return error;
}

static Error *stream_error(Cursor *cursor)
{
    const char *words = cursor->stream.get_last_error(&cursor->stream);
    return fail(cursor->connection->call->arena, ERR_FAILED, "%s",
                words ? words : "the result broke off");
}

static Error *read_schema(Cursor *cursor)
{
    Arena *arena = cursor->connection->call->arena;
    if (cursor->stream.get_schema(&cursor->stream, &cursor->schema))
        return stream_error(cursor);
    struct ArrowError problem;
    if (ArrowArrayViewInitFromSchema(&cursor->view, &cursor->schema, &problem))
        return fail(arena, ERR_FAILED, "%s", problem.message);
    cursor->types = value_types(arena, &cursor->schema);
    cursor->columns = (TableColumns){0};
    for (int64_t i = 0; i < cursor->schema.n_children; i++)
        PUSH(arena, &cursor->columns,
             (TableColumn){.name = arena_strdup(arena, cursor->schema.children[i]->name),
                           .kind = value_kind(&cursor->types[i]),
                           .nullable = true});
    return NULL;
}

static Error *read_batch(Cursor *cursor)
{
    if (cursor->batch.release)
        cursor->batch.release(&cursor->batch);
    if (cursor->stream.get_next(&cursor->stream, &cursor->batch))
        return stream_error(cursor);
    struct ArrowError problem;
    if (cursor->batch.release && ArrowArrayViewSetArray(&cursor->view, &cursor->batch, &problem))
        return fail(cursor->connection->call->arena, ERR_FAILED, "%s", problem.message);
    return NULL;
}

/* Reads the first batch too, so that most failures come while the query can still be retried. */
static Error *start(Cursor *cursor, const char *text, const Strings *bound)
{
    Arena *arena = cursor->connection->call->arena;
    TRY(DRIVER(arena, AdbcStatementNew, &cursor->connection->adbc, &cursor->statement));
    watch_start(cursor);
    TRY(DRIVER(arena, AdbcStatementSetSqlQuery, &cursor->statement, text));
    if (bound->count)
        TRY(bind_texts(cursor, bound));
    TRY(DRIVER(arena, AdbcStatementExecuteQuery, &cursor->statement, &cursor->stream, NULL));
    TRY(read_schema(cursor));
    cursor->batch_unread = true;
    return read_batch(cursor);
}

static void stop(Cursor *cursor)
{
    watch_stop(&cursor->watch);
    ArrowArrayViewReset(&cursor->view);
    if (cursor->batch.release)
        cursor->batch.release(&cursor->batch);
    if (cursor->schema.release)
        cursor->schema.release(&cursor->schema);
    if (cursor->stream.release)
        cursor->stream.release(&cursor->stream);
    statement_release(&cursor->statement);
}

Error *cursor_open(Connection *connection, const Sql *sql, Cursor **out)
{
    Arena *arena = connection->call->arena;
    const Dialect *dialect = connection->dialect;
    Cursor *cursor = NEW(arena, Cursor);
    bool budgeted = connection->budget > 0;
    cursor->connection = connection;
    cursor->seconds = budgeted ? connection->budget : (double)setting_int("query_timeout");
    cursor->deadline = budgeted ? connection->budget_ends : clock_steady() + cursor->seconds;
    Strings bound = {0};
    const char *text = sql_text(arena, &dialect->style, sql, &bound);
    for (;;) {
        TRY(interruption(cursor));
        Error *failure = start(cursor, text, &bound);
        if (!failure)
            break;
        stop(cursor);
        TRY(interruption(cursor));
        if (!dialect->mend(connection, text, failure->message))
            return dialect->explain(connection, failure->message);
    }
    *out = cursor;
    return NULL;
}

const TableColumns *cursor_columns(const Cursor *cursor)
{
    return &cursor->columns;
}

Error *cursor_next(Cursor *cursor, const struct ArrowArrayView **batch)
{
    Error *failure = cursor->batch_unread ? NULL : read_batch(cursor);
    cursor->batch_unread = false;
    /* Asked even after a good read: an interrupted stream may just seem to end. */
    TRY(interruption(cursor));
    if (failure)
        return cursor->connection->dialect->explain(cursor->connection, failure->message);
    *batch = cursor->batch.release ? &cursor->view : NULL;
    return NULL;
}

Json *cursor_value(const Cursor *cursor, JsonDoc *doc, size_t column, int64_t row)
{
    return value_json(doc, &cursor->types[column], cursor->view.children[column],
                      cursor->view.offset + row);
}

void cursor_close(Cursor **cursor)
{
    if (*cursor)
        stop(*cursor);
    *cursor = NULL;
}

Error *query_rows(Connection *connection, const Sql *sql, size_t most_rows, QueryResult *out)
{
    return query_rows_after(connection, sql, 0, most_rows, out);
}

Error *query_rows_after(Connection *connection, const Sql *sql, size_t skipped, size_t most_rows,
                        QueryResult *out)
{
    JsonDoc *doc = connection->call->doc;
    AUTO(cursor_close) Cursor *cursor = NULL;
    TRY(cursor_open(connection, sql, &cursor));
    *out = (QueryResult){.columns = cursor->columns, .rows = json_array(doc)};
    for (;;) {
        const struct ArrowArrayView *batch = NULL;
        TRY(cursor_next(cursor, &batch));
        if (!batch)
            return NULL;
        size_t first = skipped < (size_t)batch->length ? skipped : (size_t)batch->length;
        skipped -= first;
        for (int64_t row = (int64_t)first; row < batch->length; row++) {
            out->truncated = yyjson_mut_arr_size(out->rows) == most_rows;
            if (out->truncated)
                return NULL;
            Json *cells = json_array(doc);
            for (size_t column = 0; column < out->columns.count; column++)
                json_add(cells, cursor_value(cursor, doc, column, row));
            json_add(out->rows, cells);
        }
    }
}

Error *query_row(Connection *connection, const Sql *sql, Json **out)
{
    QueryResult result;
    TRY(query_rows(connection, sql, 1, &result));
    *out = yyjson_mut_arr_get_first(result.rows);
    return NULL;
}

Json *result_objects(JsonDoc *doc, const QueryResult *result)
{
    Arena *arena = json_arena(doc);
    Strings keys = {0};
    Map taken = {0};
    for (size_t i = 0; i < result->columns.count; i++) {
        const char *name = result->columns.items[i].name, *key = name;
        for (size_t suffix = 1; !map_add(arena, &taken, key); suffix++)
            key = arena_printf(arena, "%s_%zu", name, suffix);
        PUSH(arena, &keys, key);
    }
    Json *objects = json_array(doc);
    EACH_ITEM (row, result->rows) {
        Json *object = json_add_object(doc, objects), *cell = NULL;
        JsonCursor cells = json_items(row);
        for (size_t i = 0; i < keys.count && json_next_item(&cells, &cell); i++)
            json_put(doc, object, keys.items[i], json_copy(doc, cell));
    }
    return objects;
}
