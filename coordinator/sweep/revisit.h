/* Decides which points of a stored curve are measured again, because what they show may no longer
 * hold: a failure whose cause has changed, or a point that lacks what the spec now needs. */
#ifndef BATCHSWEEP_SWEEP_REVISIT_H
#define BATCHSWEEP_SWEEP_REVISIT_H

#include "coordinator/store/results.h"
#include "coordinator/sweep/plan.h"

/* The pointers are borrowed. */
struct revisit {
    const struct plan *plan;
    const struct results *results;
    const struct run *run; /* this one */
    const char *cache_dir;
    const struct curve_plan *planned;
    const struct spec_model *stored; /* the settings with which the curve last ran */
};

/* What has changed for the point, which the caller frees; NULL if it stands. */
char *revisit_reason(const struct revisit *revisit, const struct point *point);

/* The variables that decide which programs and libraries a probe finds, for a run's record. */
cJSON *revisit_environment(void);

#endif
