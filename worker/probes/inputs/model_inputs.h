/* Decides the shapes and values of a model's inputs, from its file and its entry in the spec. */
#ifndef BATCHSWEEP_INPUTS_MODEL_INPUTS_H
#define BATCHSWEEP_INPUTS_MODEL_INPUTS_H

#include "worker/probes/inputs/batch_axis.h"
#include "worker/probes/inputs/sample_inputs.h"

/* Start from {0}, and free it after a failure too. */
struct model_inputs {
    struct input_list list;
    struct batch_axis batch_axis;
    struct dynamic_axes axes;
    struct samples samples;
};

/* The file and the entry must outlast the inputs. */
bool model_inputs_load(struct model_inputs *inputs, const struct onnx_file *file,
                       const cJSON *entry, struct reply *reply);
void model_inputs_free(struct model_inputs *inputs);

#endif
