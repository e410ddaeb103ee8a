/* The records of one or more sweeps, in memory. It owns them, and their addresses never change. */
#ifndef BATCHSWEEP_STORE_RESULTS_H
#define BATCHSWEEP_STORE_RESULTS_H

#include "common/map.h"
#include "common/records.h"

/* Start from {0}. Each list is in the order of arrival. */
struct results {
    VEC(struct run *) runs;
    VEC(struct device *) devices;
    VEC(struct curve *) curves;
    struct points points;
    VEC(struct flight *) flights;
    VEC(struct progress *) progress;
    struct map by_id;
};

/* Takes over a record, and returns where it is kept. One of the same type and id is overwritten in
 * place. A new point joins its curve's points. */
void *results_put(struct results *results, const struct record_type *type, void *record);

/* NULL if there is none. */
void *results_find(const struct results *results, const struct record_type *type, const char *id);

void results_free(struct results *results);

#endif
