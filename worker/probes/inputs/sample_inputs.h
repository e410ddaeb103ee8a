/* Matches the arrays of the user's sample file to the model's inputs. */
#ifndef BATCHSWEEP_INPUTS_SAMPLE_INPUTS_H
#define BATCHSWEEP_INPUTS_SAMPLE_INPUTS_H

#include "worker/probes/inputs/input.h"
#include "worker/probes/inputs/samples/samples.h"

/* Opens the file that the spec's `inputs` entry names, if any, and sets each input's sample. Axes
 * that have no size yet take the arrays'. The caller closes `file`, after a failure too. */
bool sample_inputs_read(struct samples *file, const cJSON *entry, struct input_list *inputs,
                        struct onnx_plan *plan, struct reply *reply);

#endif
