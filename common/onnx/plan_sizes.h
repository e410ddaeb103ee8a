/* A step of the plan: the sizes of the dynamic axes other than the batch. */
#ifndef BATCHSWEEP_ONNX_PLAN_SIZES_H
#define BATCHSWEEP_ONNX_PLAN_SIZES_H

#include "common/onnx/onnx_plan.h"

/* `dims` is the spec's, and may be NULL. The batch axes must be known. */
bool plan_sizes_read(struct onnx_plan *plan, const cJSON *dims, struct error *error);

/* Gives each remaining axis a usual size, and then changes those that do not fit the graph. */
void plan_sizes_choose(struct onnx_plan *plan);

/* The axis of a decoder's cached tokens, and that of its new ones; NULL if there is none. */
struct plan_axis *plan_sizes_past(const struct onnx_plan *plan);
struct plan_axis *plan_sizes_new_tokens(const struct onnx_plan *plan);

#endif
