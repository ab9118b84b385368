#include "base/buf.h"
#include "base/table.h"
#include "base/text.h"
#include "dbt/report.h"

static void add_indented(Buf *text, const char *label, const char *lines)
{
    if (!lines)
        return;
    Strings each = text_split(text->arena, lines, "\n");
    for (size_t i = 0; i < each.count; i++)
        buf_printf(text, "  %s%s\n", i ? "" : label, each.items[i]);
}

static void add_list(Buf *text, const char *label, const Json *list)
{
    Strings names = json_strings(text->arena, list);
    if (names.count)
        add_indented(text, label, text_join(text->arena, &names, ", "));
}

/* The same for a node and for an error of the whole command. */
static void add_problem(Buf *text, const char *heading, const Json *problem)
{
    buf_printf(text, "\n%s", heading);
    if (json_str(problem, "file"))
        buf_printf(text, " at %s", json_str(problem, "file"));
    if (json_int(problem, "line", 0))
        buf_printf(text, ":%d", (int)json_int(problem, "line", 0));
    buf_putc(text, '\n');
    add_indented(text, "", json_str(problem, "message"));
    add_indented(text, "", json_str(problem, "context"));
    add_indented(text, "", json_str(problem, "hint"));
    add_list(text, "Near columns: ", json_get(problem, "near_columns"));
    add_indented(text, "Latest row: ", json_str(problem, "max_loaded_at"));

    Json *rows = json_get(problem, "failing_rows");
    if (json_items(rows).left) {
        Strings headers = json_keys(text->arena, yyjson_mut_arr_get_first(rows));
        add_indented(text, "", "Some failing rows:");
        add_indented(text, "", table_text(text->arena, &headers, rows));
    }
    add_indented(text,
                 "The failing rows could not be read: ", json_str(problem, "failing_rows_error"));
    const Json *skipped = json_get(problem, "skipped");
    int64_t count = json_int(problem, "skipped_count", 0);
    bool all = (size_t)count == json_items(skipped).left;
    add_list(text,
             arena_printf(text->arena, "Skipped because of it (%d%s): ", (int)count,
                          all ? "" : ", among them"),
             skipped);
}

static void add_node(Buf *text, const Json *node)
{
    const char *id = json_str(node, "unique_id"), *status = json_str(node, "status");
    if (dbt_node_has_problem(node))
        add_problem(text, arena_printf(text->arena, "[%s] %s", status, id), node);
    else if (json_str(node, "sql"))
        buf_printf(text, "\n-- %s\n%s\n", id, json_str(node, "sql"));
    else if (text_is(status, "listed"))
        buf_printf(text, "%s\n", id);
}

const char *dbt_report_text(Arena *arena, const Json *report)
{
    Buf text = {.arena = arena};
    buf_printf(&text, "%s\n", json_str(report, "summary"));
    if (json_str(report, "outcome"))
        buf_printf(&text, "%s\n", json_str(report, "outcome"));
    EACH_ITEM (error, json_get(report, "errors"))
        add_problem(&text, "[error]", error);
    EACH_ITEM (node, json_get(report, "nodes"))
        add_node(&text, node);
    return buf_text(&text);
}
