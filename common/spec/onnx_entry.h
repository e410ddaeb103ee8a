/* Adapts a model's entry to what its ONNX file has. A file that cannot be read is left alone: its
 * probe will say why, which fails only that model. */
#ifndef BATCHSWEEP_SPEC_ONNX_ENTRY_H
#define BATCHSWEEP_SPEC_ONNX_ENTRY_H

#include "common/spec/fault.h"
#include "common/spec/model.h"

/* Moves to `passed_by` the names in `dims` and `constants` that the file lacks, if they were given
 * for all models: by `flags`, or else at the top level, and so not in `written`. Adds the batch
 * axes to `identity` if they are inferred, and differ from `"batch_dim": 0`. */
void onnx_entry_adapt(struct spec_model *model, const char *folder, const cJSON *written,
                      const cJSON *flags, cJSON *passed_by, cJSON *identity);

/* The same for the `dims` of another kind of model, whose axes are the keys of `axes`. */
void onnx_entry_keep_dims(cJSON *entry, const cJSON *axes, const cJSON *written, const cJSON *flags,
                          cJSON *passed_by);

/* Fails for a name in `passed_by` that no model has kept, since it is probably mistyped. */
bool onnx_entry_check_names(const struct spec_models *models, const cJSON *passed_by,
                            struct fault *fault);

#endif
