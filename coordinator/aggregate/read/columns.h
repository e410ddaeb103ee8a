/* The options for reading, and what a column's name implies under them. Names match in any letter
 * case, and with spaces or hyphens for underscores. Returned texts are static or belong to the
 * options, unless noted. */
#ifndef BATCHSWEEP_AGGREGATE_READ_COLUMNS_H
#define BATCHSWEEP_AGGREGATE_READ_COLUMNS_H

#include "coordinator/analysis/filter.h"

/* Which columns are loaded into memory. Each set includes those before it. */
enum column_set {
    COLUMNS_SUMMARY, /* model columns, keys, and the inputs of the summary */
    COLUMNS_METRICS, /* the inputs of the formulas, and the metrics to report on */
    COLUMNS_ALL,
};

/* An empty list selects its default, which is in columns.c. */
struct aggregate_options {
    struct strings model_columns, keys, column_keys, report_on;
    struct strings more_keys; /* besides `keys` */
    struct filter filter;
    bool keep_more_recent;
    unsigned decimal_mark, date_order; /* 0 to detect it in each file */
    enum column_set loaded_set;
};

enum column_role {
    COLUMN_PLAIN,
    COLUMN_MODEL, /* identifies a model */
    COLUMN_KEY    /* identifies an experiment */
};

enum column_kind {
    KIND_ANY,     /* text or numbers */
    KIND_MEASURE, /* usually numbers, so it is evidence of the decimal mark */
    KIND_NUMBER,  /* the formulas read it, so text is an error */
    KIND_SWITCH,  /* true or false, stored as 1 or 0 */
    KIND_DATE,
    KIND_LABEL, /* always text, so that version 1.10 does not become 1.1 */
};

struct column_info {
    const char *standard_name; /* NULL for an unknown column */
    enum column_role role;
    enum column_kind kind;
    enum column_set set; /* the smallest that includes it */
};

struct column_info columns_info(const struct aggregate_options *options, const char *name);

/* The form in which names are compared, which the caller frees. */
char *columns_fold(const char *name);

/* A pattern is a name, or a prefix followed by *. */
bool columns_match(const char *pattern, const char *name);

/* `backend` is an alias of `exporter` in a file that has no `exporter`. These convert from an alias
 * and to one, or return NULL. */
const char *columns_canonical(const char *name);
const char *columns_alias(const char *name);

/* One of the options' lists, or its default. Either ends in NULL. */
#define COLUMNS_LIST(options, list)                                                                \
    ((options)->list.count ? (const char *const *)(options)->list.at : default_##list)
extern const char *const default_model_columns[], *const default_keys[];
extern const char *const default_column_keys[], *const default_report_on[];

/* A file without this column is skipped. */
const char *columns_required(const struct aggregate_options *options);

/* The first of the patterns that the name matches, or NULL. */
const char *columns_among(const char *const *patterns, const char *name);

#endif
