/* Expands a model's lists of values into the variants and curves that it is measured with. */
#ifndef BATCHSWEEP_SPEC_VARIANTS_H
#define BATCHSWEEP_SPEC_VARIANTS_H

#include "common/spec/model.h"

/* Fills in `variants` and `curves`, once the backends are known. The rest is as for model_read. */
bool variants_read(struct spec_model *model, const cJSON *written, double *expanded_bytes,
                   struct fault *fault);

/* Fails if `vary`, which may be NULL, names an option that no built-in backend reads. */
bool variants_check_options(const cJSON *vary, struct fault *fault);

/* Warns of each option in `vary` that no backend of these models reads. */
void variants_warn_of_idle_options(const struct spec_models *models);

#endif
