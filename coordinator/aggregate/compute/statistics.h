/* The figures of a set of rows: counts, rates, means and buckets. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_STATISTICS_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_STATISTICS_H

#include "coordinator/aggregate/compute/partition.h"
#include "coordinator/output/table.h"

enum statistic_method {
    METHOD_ROWS,
    METHOD_COUNT, /* of rows with a value */
    METHOD_SUM,
    METHOD_RATE, /* the sum over all the rows, so that a row without a value counts against */
    METHOD_MEAN,
    METHOD_MAX,
    METHOD_GEOMEAN,
    METHOD_QUOTIENT, /* the column's sum over that of `divisor` */
    METHOD_BUCKET,   /* rows from `least` up to, but without, `limit` */
};

/* The sets that a figure belongs to, as bits. */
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

/* A figure and its inputs in one frame, which are NULL where that lacks them. */
struct bound_statistic {
    const struct statistic *statistic;
    const double *numbers, *divisors;
};

/* Start from {0}, and free(at) at the end. */
struct statistics {
    struct bound_statistic *at;
    size_t count, capacity;
};

/* Appends every figure of the sets. `overall` says that the rows will be of all the suites. */
void statistics_bind(const struct frame *frame, unsigned sets, bool overall,
                     struct statistics *statistics);

/* Whether it is worth showing: it is one that is always shown, or the frame has its inputs. */
bool statistic_applies(const struct bound_statistic *bound);

/* NAN where the rows do not give it. */
double statistic_value(const struct bound_statistic *bound, struct part rows);

#endif
