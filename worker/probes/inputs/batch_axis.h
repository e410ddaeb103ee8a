/* Which axis of each input is the batch, and whether the model fixes its size. */
#ifndef BATCHSWEEP_INPUTS_BATCH_AXIS_H
#define BATCHSWEEP_INPUTS_BATCH_AXIS_H

#include "worker/probes/inputs/input.h"

struct batch_axis {
    int index;          /* in the main input, and so probably in the outputs */
    int64_t fixed_size; /* 0 if the model takes any */
};

/* Also sets each input's batch_axis. `batch_dim` is the spec's, and may be NULL. */
bool batch_axis_find(struct batch_axis *found, struct input_list *inputs, const cJSON *batch_dim,
                     struct reply *reply);

#endif
