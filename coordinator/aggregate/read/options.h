/* The options that decide which rows and columns are read. */
#ifndef BATCHSWEEP_AGGREGATE_READ_OPTIONS_H
#define BATCHSWEEP_AGGREGATE_READ_OPTIONS_H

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

#endif
