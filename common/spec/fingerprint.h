/* Hashes of the settings that determine a model's measurements. The hashed text must never change,
 * or a resumed sweep would measure everything again. */
#ifndef BATCHSWEEP_SPEC_FINGERPRINT_H
#define BATCHSWEEP_SPEC_FINGERPRINT_H

#include "common/spec/model.h"

/* The text for a model's `identity`, which the caller frees. It adds the settings that all variants
 * share to the object that sources_read filled. */
char *fingerprint_identity(const struct spec_model *model, cJSON *identity);

/* What the probe builds and runs for one variant. Spelling plays no part. */
struct hash fingerprint_build(const struct spec_model *model, const char *variant);

/* The stop strategy and its parameters. */
struct hash fingerprint_sampling(const struct spec_model *model);

/* The first releases' hash, which also covered the sizes, the search, the budget, the tolerance and
 * the memory limit. It takes those from `stored`, which may be the model itself. */
struct hash fingerprint_released(const struct spec_model *model, const struct spec_model *stored,
                                 const char *variant);

#endif
