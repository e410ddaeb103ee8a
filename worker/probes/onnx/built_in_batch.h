/* Finds the one batch size of a model whose inputs claim to take any. Tracing a model often leaves
 * the example's batch size in a constant, such as a Reshape's shape or an LSTM's first state. */
#ifndef BATCHSWEEP_ONNX_BUILT_IN_BATCH_H
#define BATCHSWEEP_ONNX_BUILT_IN_BATCH_H

#include "worker/probes/onnx/model.h"

/* `reason` is why the model's current batch failed. Runs the model a few times, on inputs of its
 * own. Returns 0 if no size is built in. */
size_t built_in_batch_find(struct model *model, const char *reason);

#endif
