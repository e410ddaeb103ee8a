#include "worker/probes/onnx/engines.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/hash.h"

enum {
    OPEN_FOLDERS = 8
};

/* The cache folder is already specific to the model's content and the runtime's version. */
static struct hash engine_key(const struct model *model) {
    struct text key = {0};
    char *options = json_print_sorted(model->load->options);
    text_addf(&key, "%s\n%s\n%s\n%s\n", model->path, model->dtype, model->load->device_class,
              options);
    for (size_t i = 0; i < model->inputs.list.count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, model->batch);
        for (size_t axis = 0; axis < tensor.input->rank; axis++)
            text_addf(&key, "%" PRId64 ",", tensor.dims[axis]);
    }
    struct hash hash = hash_bytes(key.data, key.length);
    free(options);
    free(key.data);
    return hash;
}

bool engines_open(struct engines *engines, const struct model *model, struct reply *reply) {
    engines->cached = text_format("%s/tensorrt/batch-%zu-%s", model->load->cache_dir, model->batch,
                                  engine_key(model).hex);
    bool cached = file_exists(engines->cached);
    reply_note(reply, "engine", cJSON_CreateString(cached ? "cached" : "built"));
    if (cached)
        return true;
    engines->temporary = text_format("%s.%s", engines->cached, hash_unique().hex);
    return file_make_folders(engines->temporary, &reply->error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void engines_close(struct engines *engines, bool built) {
    /* The rename fails where another worker has published the same engine first. */
    if (engines->temporary && (!built || rename(engines->temporary, engines->cached) != 0))
        nftw(engines->temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(engines->cached);
    free(engines->temporary);
    *engines = (struct engines){0};
}
