/* The figures of a set of rows: counts, rates, means and buckets. */
#ifndef BATCHSWEEP_AGGREGATE_FIGURES_H
#define BATCHSWEEP_AGGREGATE_FIGURES_H

#include "coordinator/aggregate/partition.h"
#include "coordinator/output/table.h"

enum figure_method {
    FIGURE_ROWS,
    FIGURE_COUNT, /* of rows with a value */
    FIGURE_SUM,
    FIGURE_RATE, /* the sum over all the rows, so that a row without a value counts against */
    FIGURE_MEAN,
    FIGURE_MAX,
    FIGURE_GEOMEAN,
    FIGURE_QUOTIENT, /* the column's sum over that of `divisor` */
    FIGURE_BUCKET,   /* rows from `least` up to, but without, `limit` */
};

/* The sets that a figure belongs to, as bits. */
enum figure_set {
    FIGURES_MAIN = 1,
    FIGURES_MORE = 2,
    FIGURES_BUCKETS = 4,
    FIGURES_SCRIPT_BUCKETS = 8,
    FIGURES_ALL = 15,
    FIGURES_OF_A_ROW = 16
};

struct figure {
    const char *name;
    enum figure_set set;
    enum figure_method method;
    const char *column;
    enum number_style style;
    const char *divisor;
    double min, limit;
};

/* A figure and its inputs in one frame, which are NULL where that lacks them. */
struct bound_figure {
    const struct figure *figure;
    const double *numbers, *divisors;
};

/* Start from {0}, and free(at) at the end. */
struct figures {
    struct bound_figure *at;
    size_t count, capacity;
};

/* Appends every figure of the sets. `overall` says that the rows will be of all the suites. */
void figures_bind(const struct frame *frame, unsigned sets, bool overall, struct figures *figures);

/* Whether it is worth showing: it is one that is always shown, or the frame has its inputs. */
bool figure_applies(const struct bound_figure *bound);

/* NAN where the rows do not give it. */
double figure_of(const struct bound_figure *bound, struct part rows);

#endif
