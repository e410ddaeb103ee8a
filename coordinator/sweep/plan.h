/* Lists the curves that the spec asks for on this job's devices. */
#ifndef BATCHSWEEP_SWEEP_PLAN_H
#define BATCHSWEEP_SWEEP_PLAN_H

#include "coordinator/sweep/assignment.h"
#include "coordinator/sweep/curve_plan.h"

/* The pointers are borrowed. */
struct plan_inputs {
    const struct spec *spec;
    const struct assignment *assignment;
    const char *run_id;
    bool smoke;
};

/* Start with only the inputs. The plan owns its entries, whose addresses never change. */
struct plan {
    struct plan_inputs inputs;
    struct curve_plan **at;
    size_t count, capacity;
    struct strings not_installed; /* default backends that were left out */
};

/* Each adds entries whose curves are not yet in the results. They fail if a model's files cannot
 * be read. */
bool plan_models(struct plan *plan, struct error *error);
bool plan_canaries(struct plan *plan, int rank, struct error *error);

void plan_free(struct plan *plan);

#endif
