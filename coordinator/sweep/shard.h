/* Deals a spec's models to the parts of a sweep.
 *
 * Parts start hours apart and never talk, so the deal depends on the spec and their number alone.
 * A model goes to one part with all its curves, and so does a group, because the output check and
 * the ranking need them together. */
#ifndef BATCHSWEEP_SWEEP_SHARD_H
#define BATCHSWEEP_SWEEP_SHARD_H

#include "common/spec/spec.h"

struct shard {
    int64_t index, count; /* both are 0 for a run that has the whole sweep */
};

/* For each model, the index of its shard among so many. The caller frees the list. */
int64_t *shard_deal(int64_t count, const struct spec_models *models);

#endif
