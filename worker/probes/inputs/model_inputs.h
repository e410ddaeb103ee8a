/* A model's inputs, from the plan for its file and its entry in the spec, and the user's samples.
 */
#ifndef BATCHSWEEP_INPUTS_MODEL_INPUTS_H
#define BATCHSWEEP_INPUTS_MODEL_INPUTS_H

#include "worker/probes/inputs/sample_inputs.h"

/* Start from {0}, and free it after a failure too. */
struct model_inputs {
    struct input_list list;
    struct onnx_plan plan;
    struct samples samples;
};

/* The file and the entry must outlast the inputs. */
bool model_inputs_load(struct model_inputs *inputs, const struct onnx_file *file,
                       const cJSON *entry, struct reply *reply);

/* Adds the note `default_dims`, if the plan chose any size. */
void model_inputs_note_defaults(const struct model_inputs *inputs, struct reply *reply);
void model_inputs_free(struct model_inputs *inputs);

#endif
