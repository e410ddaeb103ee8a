#include "common/spec/content.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/onnx/onnx_file.h"
#include "common/spec/sources.h"
#include "common/util/clock.h"
#include "common/util/file.h"

static const double QUIET_S = 0.5, MAX_WAIT_S = 30;

/* The file is opened, because NFS may answer a plain stat from its cache. The name has a time of
 * its own, which shows that a link was turned elsewhere and back. */
static struct hash stamp_of(const char *path) {
    struct stat file = {0}, name = {0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        fstat(fd, &file);
        close(fd);
    }
    lstat(path, &name);
    const int64_t fields[] = {(int64_t)file.st_ino, file.st_size,        file.st_ctim.tv_sec,
                              file.st_ctim.tv_nsec, name.st_ctim.tv_sec, name.st_ctim.tv_nsec};
    return hash_bytes(fields, sizeof fields);
}

static bool is_unchanged(const struct hashed_file *file) {
    return text_equal(file->stamp.hex, stamp_of(file->path).hex);
}

/* The error is set only if the file is `required`. Otherwise the probe reports a file that cannot
 * be read, which then fails only its own curves. */
static bool add_file(struct content *content, struct file_cache *cache, const char *path,
                     bool required, struct error *error) {
    struct hashed_file *file = map_get(&cache->by_path, path);
    bool ok = true;
    if (!file || !*file->hash.hex || !is_unchanged(file)) {
        file = memory_new(1, sizeof *file);
        *file = (struct hashed_file){text_copy(path), .stamp = stamp_of(path)};
        vec_push(&cache->files, file);
        map_put(&cache->by_path, path, file);
        if (required || sources_is_regular(path))
            ok = hash_file(path, &file->hash, required ? error : &(struct error){0});
    }
    vec_push(&content->files, file);
    return ok || !required;
}

static void add_weights(struct content *content, struct file_cache *cache, const char *path) {
    struct onnx_file file;
    char *folder = path_folder(path);
    bool readable = onnx_file_read(path, &file, &(struct error){0});
    for (size_t i = 0; readable && i < file.external_files.count; i++) {
        char *weights = path_join(folder, file.external_files.at[i]);
        add_file(content, cache, weights, false, NULL);
        free(weights);
    }
    free(folder);
    onnx_file_free(&file);
}

static struct hash combine(const struct content *content) {
    struct text hashes = {0};
    text_add(&hashes, "");
    for (size_t i = 0; i < content->files.count; i++)
        text_add(&hashes, content->files.at[i]->hash.hex);
    struct hash hash = hash_bytes(hashes.data, hashes.length);
    free(hashes.data);
    return hash;
}

bool content_read(struct content *content, const struct spec_model *model, struct file_cache *cache,
                  struct error *error) {
    bool ok = true, is_onnx = model->kind == MODEL_ONNX;
    content->files.count = 0;
    for (size_t i = 0; ok && i < model->files.count; i++)
        ok = add_file(content, cache, model->files.at[i], i > 0 || !is_onnx, error);
    if (ok && is_onnx)
        add_weights(content, cache, model->files.at[0]);
    content->released = combine(content);
    for (size_t i = 0; i < model->named_inputs.count; i++)
        add_file(content, cache, model->named_inputs.at[i], false, NULL);
    content->hash = combine(content);
    return ok || error_wrap(error, "%s", model->name);
}

const char *content_changed_file(const struct content *content) {
    for (size_t i = 0; i < content->files.count; i++)
        if (!is_unchanged(content->files.at[i]))
            return content->files.at[i]->path;
    return NULL;
}

static struct hash stamp_of_all(const struct content *content) {
    struct hash all = {0};
    for (size_t i = 0; i < content->files.count; i++)
        all = hash_format("%s%s", all.hex, stamp_of(content->files.at[i]->path).hex);
    return all;
}

void content_await_quiet(const struct content *content) {
    double end = clock_now() + MAX_WAIT_S;
    for (bool quiet = false; !quiet && clock_now() < end;) {
        struct hash before = stamp_of_all(content);
        clock_sleep(QUIET_S);
        quiet = text_equal(before.hex, stamp_of_all(content).hex);
    }
}

void file_cache_free(struct file_cache *cache) {
    for (size_t i = 0; i < cache->files.count; i++) {
        free(cache->files.at[i]->path);
        free(cache->files.at[i]);
    }
    free(cache->files.at);
    map_free(&cache->by_path);
}
