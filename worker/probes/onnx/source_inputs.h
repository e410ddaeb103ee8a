/* Gives an ONNX file the inputs that its source gets: the model that it was exported from, or the
 * first of its group. Inputs are matched by name or, if the names differ, by position. */
#ifndef BATCHSWEEP_ONNX_SOURCE_INPUTS_H
#define BATCHSWEEP_ONNX_SOURCE_INPUTS_H

#include "worker/probes/inputs/model_inputs.h"

/* As model_inputs_load, and sets the reply's fields for the output check. `source` is NULL, or has
 * `input_names` and perhaps more of conversion_read_source's answer. May change the entry. */
bool source_inputs_load(struct model_inputs *inputs, const struct onnx_file *file, cJSON *entry,
                        const cJSON *source, struct reply *reply);

#endif
