/* Finds a hub model's files, through the Python probe. What is not in the Hugging Face cache yet is
 * downloaded, so that workers need no network, and all load one revision. */
#ifndef BATCHSWEEP_SPEC_HUB_ENTRY_H
#define BATCHSWEEP_SPEC_HUB_ENTRY_H

#include "common/spec/generate.h"

/* Given `entry`, adds `snapshot` (the files' folder) and the commit as `revision` to it. A local
 * folder's files become the model's. Returns an object with a key for each axis that `dims` may
 * size, which the caller owns; NULL on failure. On success, it fills in `offer`. */
cJSON *hub_entry_fetch(struct spec_model *model, const char *folder, cJSON *identity,
                       struct generate_offer *offer, struct error *error);

#endif
