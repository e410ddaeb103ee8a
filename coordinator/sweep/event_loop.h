/* Runs a plan's curves: it sends the tasks that the scheduler starts, and hands on the results.
 * A run has several such passes: to verify stored curves, to run the canary, and to measure. */
#ifndef BATCHSWEEP_SWEEP_EVENT_LOOP_H
#define BATCHSWEEP_SWEEP_EVENT_LOOP_H

#include "coordinator/sweep/deadline.h"
#include "coordinator/sweep/heartbeat.h"
#include "coordinator/sweep/progress.h"
#include "coordinator/sweep/task_builder.h"

/* What lasts from one pass to the next. The pointers are borrowed. */
struct event_loop {
    struct heartbeat *heartbeat;
    const struct assignment *assignment;
    struct recorder *recorder;
    struct progress_meter *meter;
    struct task_builder builder;
    struct deadline deadline;
    bool verbose;
    /* Set by the loop. */
    int64_t last_task; /* the number of the last one started */
    bool out_of_time;
};

/* Runs the curves that have this need until all have ended. If it must stop before that, the error
 * says why. */
void event_loop_run(struct event_loop *loop, const struct plan *plan, enum need need,
                    struct error *error);

/* Between two passes: gives the device a state in which later passes do not use it, and warns with
 * its name and `why`. */
void event_loop_exclude(struct event_loop *loop, int rank, enum device_state state,
                        const char *why);

#endif
