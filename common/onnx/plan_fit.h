/* A step of the plan: changes the assumed sizes until they fit the graph's weights. */
#ifndef BATCHSWEEP_ONNX_PLAN_FIT_H
#define BATCHSWEEP_ONNX_PLAN_FIT_H

#include "common/onnx/onnx_plan.h"

enum {
    PLAN_FIT_ANY_SIZE = 960 /* to find uses: it survives strides, and many numbers divide it */
};

/* Also sizes the axes that follow others. */
void plan_fit_sizes(struct onnx_plan *plan);

/* Fills the plan's `uses`, by a dry run in which every dynamic axis has PLAN_FIT_ANY_SIZE, and the
 * first axes of a fixed size have a bit too. */
void plan_fit_find_uses(struct onnx_plan *plan);
uint64_t plan_fit_fixed_bit(const struct onnx_plan *plan, const struct plan_input *input,
                            size_t axis);

#endif
