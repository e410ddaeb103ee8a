/* Takes the workers' results into the curves, the journal and the schedule. */
#ifndef BATCHSWEEP_SWEEP_RESULT_HANDLER_H
#define BATCHSWEEP_SWEEP_RESULT_HANDLER_H

#include "coordinator/sweep/progress.h"

/* The pointers are borrowed. */
struct result_handler {
    const struct assignment *assignment;
    struct recorder *recorder;
    struct progress_meter *meter;
    struct points unstored; /* from verifications; kept only while the schedule refers to them */
};

/* Ends a running task with its result, whose points it takes over. */
void result_handler_take(struct result_handler *handler, struct schedule *schedule,
                         const struct scheduled_task *scheduled, struct task_result *result);

/* Records that a curve's search has ended. */
void result_handler_end_curve(struct result_handler *handler, struct curve_plan *planned,
                              const char *stop_reason);

/* Call it after freeing the schedule. */
void result_handler_free(struct result_handler *handler);

#endif
