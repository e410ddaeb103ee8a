/* One curve of a model double, swept by the real searches and stop strategies. */
#ifndef BATCHSWEEP_DOUBLES_SWEEP_H
#define BATCHSWEEP_DOUBLES_SWEEP_H

#include "common/records/recommend.h"
#include "coordinator/search/search.h"
#include "tests/doubles/model/model.h"

/* It owns its points, its plan and its recommendation. */
struct sweep {
    struct model model;
    struct search_settings settings;
    struct strategy_choice measure;
    struct points points;
    struct search_plan plan;
    struct recommendation recommendation;
    bool has_probe; /* a failure ends it */
};

/* With the strategies' defaults, on a CPU and without a budget. */
struct sweep sweep_new(struct model model, const char *measure, const char *search);
void sweep_free(struct sweep *sweep);

/* Plans, and returns whether there is more to do. If not, it sets the roles and the recommendation.
 */
bool sweep_plan(struct sweep *sweep);

/* Runs a task of the plan on the named device, and appends its points to `results`. */
void sweep_take(struct sweep *sweep, const struct search_task *task, const char *device,
                double slowdown, struct points *results);

/* The whole sweep, on one worker. */
void sweep_run(struct sweep *sweep);

/* The share of the best power of two's true throughput that a choice, or NULL, gives up. */
double sweep_loss(const struct sweep *sweep, const struct batch_stats *choice);

/* The time in the samples of the sustained points, or of all the others. */
double sweep_seconds(const struct sweep *sweep, bool sustained);

#endif
