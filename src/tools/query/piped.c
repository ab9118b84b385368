#include "tools/query/piped.h"

#include <string.h>

#include "base/buf.h"

static void write_cell(Buf *out, size_t column, const char *text, size_t length)
{
    if (column)
        buf_puts(out, " | ");
    for (size_t i = 0; i < length; i++) {
        const char *escape = text[i] == '\n'   ? "\\n"
                             : text[i] == '\r' ? "\\r"
                             : text[i] == '\0' ? "\\0"
                             : text[i] == '|'  ? "\\|"
                                               : NULL;
        if (escape)
            buf_puts(out, escape);
        else
            buf_putc(out, text[i]);
    }
}

static void write_value(Buf *out, size_t column, Json *value)
{
    if (yyjson_mut_is_str(value)) {
        write_cell(out, column, yyjson_mut_get_str(value), yyjson_mut_get_len(value));
        return;
    }
    const char *text = yyjson_mut_is_null(value) ? "NULL" : json_text(out->arena, value);
    write_cell(out, column, text, strlen(text));
}

const char *piped_table(Arena *arena, const Strings *headers, const Json *rows)
{
    Buf out = {.arena = arena};
    for (size_t i = 0; i < headers->count; i++)
        write_cell(&out, i, headers->items[i], strlen(headers->items[i]));
    EACH_ITEM (row, rows) {
        buf_putc(&out, '\n');
        size_t column = 0;
        EACH_ITEM (cell, row)
            write_value(&out, column++, cell);
        EACH_MEMBER (key, cell, row)
            write_value(&out, column++, cell);
    }
    return buf_text(&out);
}
