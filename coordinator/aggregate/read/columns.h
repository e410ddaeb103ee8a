/* What a column's name says about it. Names match in any letter case, and with spaces for
 * underscores. What is returned is static, or borrowed from the options, unless it says otherwise.
 */
#ifndef BATCHSWEEP_AGGREGATE_READ_COLUMNS_H
#define BATCHSWEEP_AGGREGATE_READ_COLUMNS_H

#include "coordinator/aggregate/read/options.h"

enum column_role {
    COLUMN_PLAIN,
    COLUMN_MODEL, /* names a model */
    COLUMN_KEY    /* names an experiment */
};

enum column_kind {
    KIND_ANY,     /* text or numbers */
    KIND_MEASURE, /* likewise, but its name promises numbers, so it shows the decimal mark */
    KIND_NUMBER,  /* the formulas read it, so text is an error */
    KIND_SWITCH,  /* true or false, held as 1 or 0 */
    KIND_DATE,
    KIND_LABEL, /* never a number, as version 1.10 is not */
};

struct column_info {
    const char *standard_name; /* the usual one, or NULL for a name that means nothing to us */
    enum column_role role;
    enum column_kind kind;
    enum column_set set; /* the least that needs it */
};

struct column_info columns_info(const struct aggregate_options *options, const char *name);

/* The form in which names are compared, which the caller frees. */
char *columns_fold(const char *name);

/* Whether the name is the pattern, or starts as a pattern that ends in * does. */
bool columns_match(const char *pattern, const char *name);

/* The name whose place this one takes in a file that lacks that, as `backend` takes that of
 * `exporter`, and the way back. NULL if there is none. */
const char *columns_canonical(const char *name);
const char *columns_alias(const char *name);

/* The options' lists or their defaults. Each ends in NULL. */
const char *const *columns_model(const struct aggregate_options *options);
const char *const *columns_keys(const struct aggregate_options *options);
const char *const *columns_pivoted(const struct aggregate_options *options);
const char *const *columns_reported(const struct aggregate_options *options);

/* The model column without which a file is no report. */
const char *columns_required(const struct aggregate_options *options);

/* The first of the patterns that the name matches, or NULL. */
const char *columns_among(const char *const *patterns, const char *name);

#endif
