/* Checks of a table's size, and of its columns' names and types. */
#include <string.h>

#include "base/text.h"
#include "quality/engine/trial.h"

Error *judge_row_count(Trial *trial)
{
    double rows = trial_count(trial, NULL);
    TRY(scan_ready(trial->scan));
    trial_observe_count(trial, rows);
    return NULL;
}

Error *judge_other_row_count(Trial *trial)
{
    TRY(trial_other_table(trial));
    double own = trial_count(trial, NULL),
           other = scan_count(trial->scan, trial->other->from, NULL);
    TRY(scan_ready(trial->scan));
    Json *counts = json_object(trial->doc);
    json_put_int(trial->doc, counts, "self", (int64_t)own);
    json_put_int(trial->doc, counts, "other", (int64_t)other);
    trial_observe(trial, own == other, counts);
    return NULL;
}

static const TableColumns *columns_of(const Trial *trial)
{
    return &trial->target->whole.columns;
}

Error *judge_column_count(Trial *trial)
{
    trial_observe_count(trial, (double)columns_of(trial)->count);
    return NULL;
}

/* -1 if there is no such column. */
static int64_t position_of(const Trial *trial, const char *name)
{
    const TableColumn *column = NULL;
    return column_find(trial->arena, columns_of(trial), name, &column)
               ? -1
               : column - columns_of(trial)->items;
}

Error *judge_column_exists(Trial *trial)
{
    int64_t position = position_of(trial, json_str(trial->config, "column"));
    trial->success = position >= 0 &&
                     (double)position == json_real(trial->config, "column_index", (double)position);
    trial->observed = json_object(trial->doc);
    json_put(trial->doc, trial->observed, "column_index",
             position < 0 ? NULL : yyjson_mut_sint(trial->doc, position));
    return NULL;
}

/* Gives whether each listed column exists, and whether each that exists is listed. */
static void observe_names(Trial *trial, const Json *listed, bool *none_missing, bool *none_extra)
{
    JsonDoc *doc = trial->doc;
    const TableColumns *columns = columns_of(trial);
    Json *names = json_array(doc), *missing = json_array(doc), *extra = json_array(doc);
    bool *is_listed = NEW_ARRAY(trial->arena, bool, columns->count);
    EACH_ITEM (name, listed) {
        int64_t position = position_of(trial, json_as_text(name));
        if (position < 0)
            json_add(missing, json_copy(doc, name));
        else
            is_listed[position] = true;
    }
    for (size_t i = 0; i < columns->count; i++) {
        if (i < SAMPLE_LIMIT)
            json_add(names, json_string(doc, columns->items[i].name));
        if (!is_listed[i])
            json_add(extra, json_string(doc, columns->items[i].name));
    }
    *none_missing = !json_count(missing);
    *none_extra = !json_count(extra);
    trial_observe(trial, false, names);
    json_put(doc, trial->observed, "missing", missing);
    json_put(doc, trial->observed, "unexpected", extra);
}

Error *judge_column_order(Trial *trial)
{
    const Json *listed = json_get(trial->config, "column_list");
    bool in_order = false, none_extra = false;
    observe_names(trial, listed, &in_order, &none_extra);
    int64_t position = 0;
    EACH_ITEM (name, listed)
        in_order &= position_of(trial, json_as_text(name)) == position++;
    trial->success = !listed || (in_order && none_extra);
    return NULL;
}

Error *judge_column_set(Trial *trial)
{
    bool none_missing = false, none_extra = false;
    observe_names(trial, json_get(trial->config, "column_set"), &none_missing, &none_extra);
    trial->success =
        none_missing && (none_extra || yyjson_mut_is_false(json_get(trial->config, "exact_match")));
    return NULL;
}

/* Each row is one type under the names that SQL engines and Spark give it. */
static const struct {
    TypeKind kind;
    const char *names;
} SYNONYMS[] = {
    {TYPE_BOOLEAN, "boolean,bool,booleantype"},
    {TYPE_INTEGER, "tinyint,int1,bytetype"},
    {TYPE_INTEGER, "smallint,int2,int16,shorttype"},
    {TYPE_INTEGER, "integer,int,int4,int32,integertype"},
    {TYPE_INTEGER, "bigint,int8,int64,long,longtype"},
    {TYPE_DECIMAL, "decimal,numeric,number,decimaltype"},
    {TYPE_FLOAT, "float,real,float4,float32,floattype"},
    {TYPE_FLOAT, "double,double precision,float8,float64,doubletype"},
    {TYPE_TEXT, "varchar,text,string,str,character varying,stringtype"},
    {TYPE_DATE, "date,datetype"},
    {TYPE_TIMESTAMP, "timestamp,datetime,timestamp without time zone,timestamp ntz,timestamptype"},
    {TYPE_TIMESTAMP_ZONED, "timestamptz,timestamp with time zone,timestamp tz"},
    {TYPE_BINARY, "blob,bytea,binary,binarytype"},
};

static const char *plain_type_name(Arena *arena, const char *type)
{
    return text_replace(arena, text_replace(arena, text_lower(arena, type), "_", " "), ", ", ",");
}

static int synonym_row(Arena *arena, const char *name)
{
    for (int i = 0; i < (int)COUNT_OF(SYNONYMS); i++) {
        Strings names = text_split(arena, SYNONYMS[i].names, ",");
        if (strings_have(&names, name))
            return i;
    }
    return -1;
}

static bool has_type(const Trial *trial, const Field *field, const char *wanted)
{
    Arena *arena = trial->arena;
    const char *own = plain_type_name(arena, field->type);
    /* Python's names say nothing of width. */
    if (text_is(wanted, "int") || text_is(wanted, "float"))
        return field->kind == (text_is(wanted, "int") ? TYPE_INTEGER : TYPE_FLOAT);
    wanted = plain_type_name(arena, wanted);
    const char *bare = text_ends(own, ")") ? arena_strndup(arena, own, strcspn(own, "(")) : own;
    int row = synonym_row(arena, wanted);
    if (text_is(wanted, own) || text_is(wanted, bare) ||
        (row >= 0 && row == synonym_row(arena, bare)))
        return true;
    /* Where every integer is a NUMBER, it has each of their names. */
    if (row >= 0 && SYNONYMS[row].kind == TYPE_INTEGER && field->kind == TYPE_INTEGER &&
        text_is(bare, "number"))
        return true;
    /* A text file, whose types are inferred, says nothing of width either. */
    const char *format = trial->target->whole.format;
    if (row < 0 || !format || text_is(format, "parquet"))
        return false;
    TypeKind kind = SYNONYMS[row].kind;
    return field->untyped || kind == field->kind ||
           (kind_is_number(field->kind) && (kind == TYPE_FLOAT || kind == TYPE_DECIMAL));
}

Error *judge_type(Trial *trial)
{
    const Field *field = trial->fields.items;
    Strings wanted = config_strings(trial->arena, trial->config, "type_", "type_list");
    bool found = !wanted.count;
    for (size_t i = 0; i < wanted.count; i++)
        found |= has_type(trial, field, wanted.items[i]);
    trial_observe(trial, found, json_string(trial->doc, field->type));
    return NULL;
}
