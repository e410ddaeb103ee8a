/* The spec's share of a curve's fingerprint: the model's files and its settings. The hashed text
 * must never change, or a resumed sweep would measure everything again. */
#ifndef BATCHSWEEP_SPEC_FINGERPRINT_H
#define BATCHSWEEP_SPEC_FINGERPRINT_H

#include "common/spec/model.h"
#include "common/util/map.h"

/* So that a file which many models share is read once. Start from {0}. */
struct file_hashes {
    struct map by_path; /* to the strings below */
    struct strings hashes;
};

bool fingerprint_content(struct file_hashes *cache, const struct spec_model *model,
                         struct hash *hash, struct error *error);

/* Hashes the settings that all variants share. It adds them to `identity`, from sources_read. */
struct hash fingerprint_settings(const struct spec_model *model, cJSON *identity);

/* Hashes the settings that can change one variant's results. Time-outs, the other variants,
 * backends, GPU counts and the spelling of the spec do not count. */
struct hash spec_hash_settings(const struct spec_model *model, const char *variant);

#endif
