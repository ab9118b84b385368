/* Checks to verdicts. The engine stores nothing and masks nothing: its results hold raw cells, and
 * its errors never do.
 *
 *     AUTO(target_close) Target *target = NULL;
 *     TRY(target_open(call, &origin, spec, &target));
 *     TRY(checks_evaluate(target, checks, count, &options));
 */
#pragma once

#include "objects/objects.h"
#include "warehouse/catalog.h"

enum { SUITE_CHECK_LIMIT = 5000, SAMPLE_LIMIT = 20 };

/* Where data lives. With no member set: the dbt project's database, and any local file. */
typedef struct {
    const Datasource *database;
    const char *file_root; /* an absolute folder or a bucket's URI; no path may lead outside it */
    const ObjectAccess *access; /* to that bucket */
} Origin;

/* The namespace of its tables: the server's address or the database's file. Does not connect. */
const char *origin_namespace(Call *call, const Origin *origin);

/* A target is {table, schema?, catalog?}, {path, file_format?, …} or {pattern, prefix?, strategy?,
 * batch?}, each with `sampling?`. In a dbt project `table` may name a model, seed, snapshot or
 * source. This reads no data; its error is labelled suite_target_invalid. */
MUST_USE Error *target_validate(Call *call, const Origin *origin, const Json *spec);
/* The target that a user means by one word: a data file, made absolute, or else a table. */
NEVER_NULL Json *target_named(Call *call, const Origin *origin, const char *name);

typedef struct Target Target;

typedef struct {
    const char *namespace, *name; /* OpenLineage's; for a pattern, the name of its folder */
    const char *unique_id;        /* of its dbt node, or NULL */
    Relation relation;            /* of a table */
    const char *path, *format;    /* of a file */
    TableColumns columns;
    const Json *tags; /* as catalog_tags gives them */
} TargetInfo;

/* Connects, and holds the connection until it is closed. A missing table or file is ERR_NOT_FOUND;
 * a pattern that no file matches is too, with the label batch_not_found. */
MUST_USE Error *target_open(Call *call, const Origin *origin, const Json *spec, Target **out);
void target_close(Target **target);
const TargetInfo *target_info(const Target *target); /* lives as long as the call */
/* What was read: {source, format, dialect, rows, notes}. `dialect` is null but for CSV, and `rows`
 * until they have been counted. */
NEVER_NULL Json *target_reading(const Target *target);

/* {row_count, sampled, sample_row_limit, columns[{column, type, null_count, null_fraction,
 * distinct_count, min_value, max_value, top_values[{value, count}]}]}. No names means all. */
MUST_USE Error *target_profile(Target *target, const Strings *names, size_t top_n, Json **out);

/* A definition is {expectation_type, config, kind?, warn_threshold?, fail_threshold?,
 * critical_threshold?}; other members are ignored. */
typedef struct {
    const char *kind;      /* as given, or else what the type implies */
    const char *dimension; /* derived, or NULL */
    Strings warnings;      /* settings that are valid but will not do what they seem to */
} CheckTraits;

/* [{name, kind, needs_threshold, config}], where `config` is a JSON Schema. */
NEVER_NULL Json *check_types(JsonDoc *doc);

/* For a check that is to be saved. Errors are labelled check_config_invalid or custom_sql_invalid.
 * The target (`spec`) and its `columns` may each be NULL if they are not known. */
MUST_USE Error *check_validate(Call *call, const Json *definition, const Origin *origin,
                               const Json *spec, const TableColumns *columns, CheckTraits *out);

/* Checks that the data passes now, from a profile of all its columns, each with a `description`.
 * None tells of the values in a column that `may_show` refuses. */
NEVER_NULL Json *checks_suggest(const Target *target, const Json *profile,
                                bool (*may_show)(void *context, const Json *column), void *context);
/* Its `name`, or else one made of its columns and type. */
NEVER_NULL const char *check_name(Arena *arena, const Json *definition);

typedef struct {
    const Json *definition;
    const Json *baseline;             /* or NULL */
    const char *baseline_captured_at; /* ISO 8601 */
    const Origin *source;             /* of a comparison; NULL is the target's own */

    /* {status, metric_value, observed_value, expected_value, sample_failures, sampling,
     * duration_ms}. Cells appear only in sample_failures, and in observed_value's members
     * observed_value and unparsed_value. sample_failures holds unexpected_count,
     * unexpected_percent, and lists: partial_unexpected_list has values of config.column, or else
     * objects keyed by column, as every other list has. */
    Json *result;
    Json *new_baseline; /* to be kept in place of the old one; NULL leaves it */
    Strings warnings;   /* as in CheckTraits */
} Check;

typedef struct {
    const char *identifier_column; /* adds unexpected_index_list to samples */
    const char *failing_rows_path; /* a CSV file to receive every failing row */
    bool keeps_no_baselines;       /* then a check that could only start one is `skip` */
    bool strict;                   /* a check whose outcome cannot depend on the data is `error` */
    /* Called as each check gets its result. */
    void (*finished)(void *context, const Check *check);
    void *context;
} EvaluateOptions;

/* Gives every check a result: one that is invalid or cannot run gets the status `error`. Fails only
 * if the call is cancelled or out of time, or the export cannot be written. Reports progress to the
 * call. */
MUST_USE Error *checks_evaluate(Target *target, Check *checks, size_t count,
                                const EvaluateOptions *options);
/* Removes the file if an earlier run's failing rows are what it holds. */
void failing_rows_discard(Arena *arena, const char *path);
/* For a target that did not open: `skip` for each check after batch_not_found, else `error`. */
void checks_not_run(Call *call, Check *checks, size_t count, const Error *reason);
/* The worst of the results: error, critical, fail, warn, pass; skip if nothing was judged. */
const char *checks_status(const Check *checks, size_t count);
