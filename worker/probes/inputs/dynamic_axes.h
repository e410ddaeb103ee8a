/* The sizes of a model's dynamic axes other than the batch. Each comes from the spec's `dims`, else
 * from the user's samples, else from a default. Axes of one name have one size. */
#ifndef BATCHSWEEP_INPUTS_DYNAMIC_AXES_H
#define BATCHSWEEP_INPUTS_DYNAMIC_AXES_H

#include "worker/probes/inputs/input.h"

struct dynamic_axis {
    const char *name;
    bool is_batch, is_other; /* whether some batch axis has this name, and some other axis */
    int64_t size;            /* of those other axes; INPUT_BATCH until it is known */
};

/* Start from {0}. */
struct dynamic_axes {
    VEC(struct dynamic_axis *) all;
    struct map by_name;
    cJSON *defaults; /* the sizes that the probe chose, by name; NULL if none */
};

/* Lists the axes, and sizes those that `dims` names. The batch axes must be known. */
bool dynamic_axes_read(struct dynamic_axes *axes, const struct input_list *inputs,
                       const cJSON *dims, struct reply *reply);

/* Gives the remaining axes their defaults, and writes all sizes into the inputs' shapes. */
bool dynamic_axes_apply(struct dynamic_axes *axes, struct input_list *inputs, struct reply *reply);

/* The size of the first axis that is not the batch, or else 1. */
uint64_t dynamic_axes_sequence_length(const struct dynamic_axes *axes);
void dynamic_axes_free(struct dynamic_axes *axes);

#endif
