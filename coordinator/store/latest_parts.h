/* The parts that a sweep was last divided into, and the latest run of each. */
#ifndef BATCHSWEEP_STORE_LATEST_PARTS_H
#define BATCHSWEEP_STORE_LATEST_PARTS_H

#include "coordinator/store/results.h"
#include "coordinator/store/submission.h"

/* The parts of one submitted job, or those that were run by hand on the same classes of device. */
struct part_set {
    const struct submitted_job *job; /* borrowed; NULL if it was run by hand */
    char *name;                      /* its --on or its classes; may be empty */
    struct run **runs;               /* borrowed, by part; NULL if that has not started */
    size_t count;
};

/* It has none if the sweep was last run whole. */
struct latest_parts {
    struct part_set *at;
    size_t count, capacity;
};

struct latest_parts latest_parts_find(const struct results *results,
                                      const struct submission *submission);
void latest_parts_free(struct latest_parts *parts);

/* The classes of a part's devices, joined by commas. The caller frees it. */
char *latest_parts_classes(const struct run *run);

/* Puts the curves of a sweep in parts in the order of the latest spec, as a whole run has them. */
void latest_parts_order_curves(struct results *results);

#endif
