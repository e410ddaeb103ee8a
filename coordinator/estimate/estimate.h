/* How long a sweep will take. The real search and stop strategy sweep a replica of each curve
 * (replica.h) several times, so the estimate follows any change to them. */
#ifndef BATCHSWEEP_ESTIMATE_ESTIMATE_H
#define BATCHSWEEP_ESTIMATE_ESTIMATE_H

#include "coordinator/search/plan.h"

enum {
    ESTIMATE_ARRAYS = 6 /* of 2, 4, 8 and so on parts */
};

struct curve_estimate {
    const struct curve *curve; /* borrowed; it holds the pilot's points */
    size_t row;                /* the same for curves that compete */
    size_t workers;            /* of its class, in this run */
    double seconds;            /* on one device or gang; NAN if no size of it ran */
    double drifting_s;         /* the same if the host should drift as shared ones do */
    double turn_s;             /* for one turn against the others of its row; 0 if it takes none */
    double throughput;         /* the best, for telling which curves will take turns */
    int64_t part[ESTIMATE_ARRAYS]; /* that it would be in, in each of those arrays */
};

/* Start from {0}, and free(at) at the end. */
struct estimates {
    struct curve_estimate *at;
    size_t count, capacity;
};

/* The deviation between a pilot's visits, or within one if it made no others; NAN if none ran. */
double estimate_drift(const struct curve *curve);

/* Fills in all but `row`, `workers` and `part`. The settings are those of the real sweep, and the
 * drift that of the host. */
struct curve_estimate estimate_curve(const struct curve *curve,
                                     const struct search_settings *search,
                                     const struct strategy_choice *measure, double timeout_s,
                                     double drift);

/* Adds the turns that close curves will take. Those of a row must be next to each other. */
void estimate_add_turns(struct estimates *estimates);

#endif
