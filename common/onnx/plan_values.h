/* A step of the plan: what fills each input, from `constants` or else from its name and its use. */
#ifndef BATCHSWEEP_ONNX_PLAN_VALUES_H
#define BATCHSWEEP_ONNX_PLAN_VALUES_H

#include "common/onnx/onnx_plan.h"

/* `constants` is the spec's, and may be NULL. */
bool plan_values_read(struct onnx_plan *plan, const cJSON *constants, struct error *error);

/* The sizes must be known. Fails if a constant does not fit its input's. */
bool plan_values_choose(struct onnx_plan *plan, struct error *error);

bool plan_values_are_positions(const struct plan_input *input);
bool plan_values_is_sample_rate(const struct plan_input *input);
bool plan_values_is_cache_flag(const struct plan_input *input);

/* The value of an input by which a graph may choose a branch; NAN for any other input. */
double plan_values_switch(const struct plan_input *input, bool has_cache);

#endif
