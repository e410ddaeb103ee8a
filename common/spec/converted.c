#include "common/spec/converted.h"

bool converted_hash(const char *path, struct file_cache *cache, struct hash *hash,
                    struct error *error) {
    struct spec_model model = {.kind = MODEL_ONNX};
    struct content content = {0};
    strings_add(&model.files, path);
    bool ok = content_read(&content, &model, cache, error);
    for (size_t i = 0; ok && i < content.files.count; i++)
        ok = *content.files.at[i]->hash.hex ||
             error_set(error, "%s is missing, or cannot be read", content.files.at[i]->path);
    *hash = content.hash;
    free(content.files.at);
    strings_free(&model.files);
    return ok;
}
