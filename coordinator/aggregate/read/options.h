/* What the user asks of an aggregation. It owns its lists and its filter. */
#ifndef BATCHSWEEP_AGGREGATE_READ_OPTIONS_H
#define BATCHSWEEP_AGGREGATE_READ_OPTIONS_H

#include "coordinator/analysis/filter.h"

/* Which columns are held in memory. The others are only watched, in case they are constant. */
enum column_set {
    COLUMNS_SUMMARY, /* what names a row, and what the summary needs */
    COLUMNS_METRICS, /* also what the formulas read, and the metrics to report on */
    COLUMNS_ALL,
};

/* Start from {0}: an empty list stands for its default, which is in columns.c. */
struct aggregate_options {
    struct strings model_columns, keys, column_keys, report_on;
    struct strings more_keys; /* besides `keys` */
    struct filter filter;
    bool keep_more_recent;
    unsigned decimal_mark, date_order; /* 0 leaves it to each file's evidence */
    enum column_set loaded_set;
};

void aggregate_options_free(struct aggregate_options *options);

#endif
