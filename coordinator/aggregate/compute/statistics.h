/* The statistics of a group of rows: counts, rates, means and speedup buckets. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_STATISTICS_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_STATISTICS_H

#include "coordinator/aggregate/compute/partition.h"
#include "coordinator/output/table.h"

enum statistic_method {
    METHOD_ROWS,
    METHOD_COUNT, /* of rows with a value */
    METHOD_SUM,
    METHOD_RATE, /* the sum divided by all rows, including those without a value */
    METHOD_MEAN,
    METHOD_MAX,
    METHOD_GEOMEAN,
    METHOD_QUOTIENT, /* the column's sum over that of `divisor` */
    METHOD_BUCKET,   /* rows with min <= value < limit */
};

/* These are bits, so that callers can combine them. */
enum statistic_set {
    STATISTICS_MAIN = 1,
    STATISTICS_MORE = 2,
    STATISTICS_BUCKETS = 4,
    STATISTICS_SCRIPT_BUCKETS = 8,
    STATISTICS_ALL = 15,
    STATISTICS_OF_A_ROW = 16
};

struct statistic {
    const char *name;
    enum statistic_set set;
    enum statistic_method method;
    const char *column;
    enum number_style style;
    const char *divisor;
    double min, limit;
};

/* A statistic with its input columns in one frame; NULL where a column is missing. */
struct bound_statistic {
    const struct statistic *statistic;
    const double *numbers, *divisors;
    const double *ran; /* for a statistic of the output check; else NULL */
};

/* The caller frees `at`. */
struct statistics {
    struct bound_statistic *at;
    size_t count, capacity;
};

/* Lists the statistics in the sets. `overall` says that the groups will span all suites. */
struct statistics statistics_bind(const struct frame *frame, unsigned sets, bool overall);

/* NAN if the rows lack its inputs. */
double statistic_value(const struct bound_statistic *bound, struct part rows);

#endif
