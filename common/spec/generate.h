/* Decides whether a model generates text, and with what lengths. */
#ifndef BATCHSWEEP_SPEC_GENERATE_H
#define BATCHSWEEP_SPEC_GENERATE_H

#include "common/spec/fault.h"
#include "common/spec/model.h"

/* What a hub model's configuration says. {0} for any other model. */
struct generate_offer {
    bool known, causal;
    int64_t context_tokens; /* the most that a prompt and its reply may have; 0 if not known */
};

/* Given `kind` and `entry`, sets `generates`. The entry then has `generate` with both lists of
 * lengths and no key of a forward pass, or else no key of a generation. `written` is the entry
 * without defaults, and `document` the whole spec. */
bool generate_read(struct spec_model *model, const cJSON *written, const cJSON *document,
                   struct generate_offer offer, struct fault *fault);

/* Fails for a shared setting that no model has a use for, because of whether they generate. `flags`
 * are the command line's settings. */
bool generate_check_shared(const struct spec_models *models, const cJSON *document,
                           const cJSON *flags, struct fault *fault);

/* Tells the user the lengths that were chosen for them. The models must have their names. */
void generate_tell_lengths(const struct spec_models *models);

#endif
