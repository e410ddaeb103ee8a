#include "worker/probes/onnx/engines.h"

#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/hash.h"

enum {
    OPEN_FOLDERS = 8,
    MAX_TIMING_BYTES = 1 << 30,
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

/* The provider names the file after the GPU's architecture. Without it a build is only slower, so
 * a failure is no error. */
static void copy_timings(const char *from, const char *to) {
    DIR *folder = opendir(from);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *source = path_join(from, entry->d_name), *copy = path_join(to, entry->d_name);
        struct text bytes = {0};
        struct error ignored = {0};
        if (text_ends_with(source, ".timing") &&
            file_read(source, MAX_TIMING_BYTES, &bytes, &ignored) &&
            file_make_folders(to, &ignored))
            file_replace(copy, bytes.data, bytes.length, &ignored);
        free(bytes.data);
        free(copy);
        free(source);
    }
    if (folder)
        closedir(folder);
}

bool engines_open(struct engines *engines, const struct model *model, struct reply *reply) {
    engines->cached = text_format("%s/tensorrt/batch-%zu-%s", model->load->cache_dir, model->batch,
                                  engine_key(model).hex);
    bool cached = file_exists(engines->cached);
    reply_note(reply, "engine", cJSON_CreateString(cached ? "cached" : "built"));
    if (cached)
        return true;
    engines->temporary = text_format("%s.%s", engines->cached, hash_unique().hex);
    engines->timings = path_join(model->load->cache_dir, "tensorrt-timings");
    copy_timings(engines->timings, engines->temporary);
    return file_make_folders(engines->temporary, &reply->error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void engines_close(struct engines *engines, bool built) {
    if (engines->temporary && built)
        copy_timings(engines->temporary, engines->timings);
    /* The rename fails where another worker has published the same engine first. */
    if (engines->temporary && (!built || rename(engines->temporary, engines->cached) != 0))
        nftw(engines->temporary, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(engines->cached);
    free(engines->temporary);
    free(engines->timings);
    *engines = (struct engines){0};
}
