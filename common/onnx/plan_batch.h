/* A step of the plan: which axis of each input is the batch, and whether the model fixes its size.
 */
#ifndef BATCHSWEEP_ONNX_PLAN_BATCH_H
#define BATCHSWEEP_ONNX_PLAN_BATCH_H

#include "common/onnx/onnx_plan.h"

/* `batch_dim` is the spec's, and may be NULL. */
bool plan_batch_find(struct onnx_plan *plan, const cJSON *batch_dim, struct error *error);

#endif
