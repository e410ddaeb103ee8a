/* The curves that commands show. Of the sweep curves with the same identity (see curve_identity),
 * the one that was planned last is current, and it replaces the others. */
#ifndef BATCHSWEEP_ANALYSIS_CURRENT_H
#define BATCHSWEEP_ANALYSIS_CURRENT_H

#include "coordinator/analysis/filter.h"
#include "coordinator/store/results.h"

/* Borrowed from the results. Start from {0}, and free(at) at the end. */
struct curves {
    struct curve **at;
    size_t count, capacity;
};

/* Each appends in the order of the results. */
void current_curves(const struct results *results, struct curves *curves);
void current_replaced(const struct results *results, struct curves *curves);

/* Drops the curves that the filter does not keep. A filter on an unknown column is an error. */
bool current_filter(struct curves *curves, struct filter *filter, struct error *error);

/* A curve's points by batch, then stage. The caller frees `at`. */
struct points current_sorted_points(const struct curve *curve);

#endif
