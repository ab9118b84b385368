/* Answers one JSON request a line, so that tests can put thousands of texts to src/sql at once:
 * {adapter, sql} is guarded, and with `cte` it is previewed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "sql/guard.h"

static Error *answer(JsonDoc *doc, const Json *request, Json *reply)
{
    static const char *const kinds[] = {"query", "explain", "describe"};
    Arena *arena = json_arena(doc);
    const char *adapter = json_str(request, "adapter"), *sql = json_str(request, "sql");
    if (json_str(request, "cte"))
        TRY(sql_preview_cte(arena, adapter, sql, json_str(request, "cte"), &sql));
    Statement statement;
    TRY(sql_guard(arena, adapter, sql, &statement));
    json_put_str(doc, reply, "kind", kinds[statement.kind]);
    json_put_str(doc, reply, "text", statement.text);
    json_put_bool(doc, reply, "limited", statement.limited);
    return NULL;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        AUTO(arena_release) Arena arena = {0};
        JsonDoc *doc = json_doc(&arena);
        Json *request = NULL, *reply = json_object(doc);
        Error *error = json_parse(doc, line, (size_t)length, &request);
        if (error || (error = answer(doc, request, reply))) {
            json_put_str(doc, reply, "error", error_label(error));
            json_put_str(doc, reply, "message", error->message);
            json_put_str(doc, reply, "hint", error->hint);
        }
        puts(json_text(&arena, reply));
    }
    free(line);
    return 0;
}
