/* A stand-in for a model on a device, made from a pilot's points (search/pilot.c).
 *
 * Its latency, its memory and the time that a point takes beyond its samples follow straight lines
 * between the pilot's sizes, and go on along the last. Its noise is no distribution but a *trace*:
 * the samples of the size that the pilot watched, over their mean, played again and again. So it
 * has that host's spikes. A trace is too short to hold a slow drift, on which the length of `auto`
 * depends most, so the replica's speed also wanders by a given deviation. */
#ifndef BATCHSWEEP_ESTIMATE_REPLICA_H
#define BATCHSWEEP_ESTIMATE_REPLICA_H

#include "coordinator/search/plan.h"

/* It borrows the pilot's points. */
struct replica {
    struct points sizes;         /* ascending; none if no size ran */
    const struct point *failure; /* of the next size, if any */
    double first_load_s, load_s;
    double rebuild_s,
        revisit_s; /* the compiling of a known size: in a new probe, and in the same */
    struct series trace;
    double trace_step_ms;
    double timeout_s, drift;
    /* These change as it is used. */
    size_t place; /* in the trace */
    VEC(int64_t) built;
    size_t first_loaded; /* of those; the ones before were built by earlier probes */
    bool has_probe;
    double now_s;
    double wandered; /* in deviations */
    unsigned short seed[3];
};

struct replica replica_make(const struct points *pilot, double timeout_s, double drift);
void replica_free(struct replica *replica);

/* Goes back to before the first load, but draws other noise than last time. */
void replica_reset(struct replica *replica);

/* Measures a step as a worker would, and adds its time to now_s. The caller frees the point. */
struct point *replica_measure(struct replica *replica, const struct strategy_choice *measure,
                              struct task_step step, bool fresh);

#endif
