/* One curve that a run is asked for, and what the run still has to do for it. */
#ifndef BATCHSWEEP_SWEEP_CURVE_PLAN_H
#define BATCHSWEEP_SWEEP_CURVE_PLAN_H

#include "common/spec/spec.h"
#include "coordinator/schedule/schedule.h"

enum need {
    NEED_NOTHING,
    NEED_VERIFYING, /* it is stored, but must be loaded to learn whether its runtime has changed */
    NEED_MEASURING,
};

/* The pointers are borrowed, except for a curve that is not yet in the results. */
struct curve_plan {
    struct curve *curve;
    const struct spec_model *model;
    size_t device_class;
    int worker;   /* the rank that must measure it, or ANY_WORKER */
    size_t group; /* the same for curves that differ only in backend */
    enum need need;
    bool on_gpu, smoke;
    bool in_results;
    struct curve_state *state; /* while it is in a schedule */
    int64_t only_batch;        /* for a fixed batch axis, a smoke test or a verification */
};

/* Whether a gang's members work on one batch together, rather than split it. */
bool curve_plan_is_linked(const struct curve_plan *planned);
int64_t curve_plan_min_batch(const struct curve_plan *planned);

/* What the scheduler and the search need to know of it. The settings point into the plan. */
struct curve_settings curve_plan_settings(struct curve_plan *planned);

/* Whether the point shows that a default backend cannot load this model, which is no failure. */
bool curve_plan_is_unsupported(const struct curve_plan *planned, const struct point *point);

#endif
