/* A model's content: the hashes of its files and external ONNX weights, but not their paths. */
#ifndef BATCHSWEEP_SPEC_CONTENT_H
#define BATCHSWEEP_SPEC_CONTENT_H

#include "common/spec/model.h"
#include "common/util/map.h"

struct hashed_file {
    char *path;
    struct hash hash;  /* empty if it cannot be read */
    struct hash stamp; /* of its metadata before it was read, which any write or rename changes */
};

/* So that a file which many models share is read once, unless it changes. Start from {0}. */
struct file_cache {
    struct map by_path;
    VEC(struct hashed_file *) files;
};

void file_cache_free(struct file_cache *cache);

struct content {
    struct hash hash;
    struct hash released; /* without `named_inputs`, as the first releases had it */
    VEC(const struct hashed_file *) files; /* borrowed from the cache */
};

/* Replaces the content, which starts from {0}. Free files.at at the end, also after a failure. */
bool content_read(struct content *content, const struct spec_model *model, struct file_cache *cache,
                  struct error *error);

/* The path of a file that was written or replaced since it was read, even if it has been restored;
 * NULL if there is none. It reads no data. */
const char *content_changed_file(const struct content *content);

/* Waits until the files have stopped changing, as at the end of a copy, but not for long. */
void content_await_quiet(const struct content *content);

#endif
