/* A decision's batch sizes against its contenders. It borrows from the decision. */
#ifndef BATCHSWEEP_REPORT_GRID_H
#define BATCHSWEEP_REPORT_GRID_H

#include "coordinator/analysis/decision.h"

/* What one curve gave at one size. */
struct outcome {
    const struct batch_stats *size; /* NULL if it is not usable */
    const char *failure;            /* then a point's status, or NULL if it was not tried */
};

struct grid {
    VEC(int64_t) batches; /* of the counted points, ascending and distinct */
    struct outcome *outcomes;
};

struct grid grid_of(const struct decision *decision);
void grid_free(struct grid *grid);

static inline struct outcome *grid_at(const struct grid *grid, size_t rated, size_t row) {
    return &grid->outcomes[rated * grid->batches.count + row];
}

/* Whether the model was meant to run at one batch size only. */
bool grid_has_single_size(const struct decision *decision);

#endif
