#include "coordinator/export/measured_file.h"

#include <math.h>
#include <sys/stat.h>

#include "common/util/file.h"

/* A file server's clock may be ahead of the worker's. */
static const double CLOCK_SLACK_S = 2;

static bool is_among(const cJSON *hashes, const char *hash) {
    const cJSON *stored;
    cJSON_ArrayForEach (stored, hashes)
        if (cJSON_IsString(stored) && text_equal(stored->valuestring, hash))
            return true;
    return false;
}

/* Paths play no part, since a sweep resumes with files that have moved. */
static bool check_each(const struct content *content, const cJSON *hashes, struct error *error) {
    for (size_t i = 0; i < content->files.count; i++) {
        const struct hashed_file *file = content->files.at[i];
        if (!*file->hash.hex)
            return error_set(error, "%s is missing, or cannot be read", file->path);
        if (hashes && !is_among(hashes, file->hash.hex))
            return error_set(error, "%s has changed since it was measured; run the sweep again",
                             file->path);
    }
    return true;
}

/* The first releases stored only one hash, of the model together with its samples. */
static bool check_original(const struct curve *curve, const cJSON *settings, const cJSON *hashes,
                           const char *folder, struct file_cache *cache, struct error *error) {
    struct spec_model model = {.name = curve->model, .kind = MODEL_ONNX};
    const char *samples =
        json_text(json_get(settings, "inputs"), "file", json_text(settings, "inputs", NULL));
    strings_take(&model.files, path_join(folder, json_text(settings, "onnx", "")));
    if (!hashes && samples)
        strings_take(&model.files, path_join(folder, samples));
    struct content content = {0};
    content_read(&content, &model, cache, &(struct error){0}); /* a missing file has no hash */
    bool ok = check_each(&content, hashes, error);
    if (ok && !hashes && !text_equal(content.hash.hex, curve->content))
        ok = error_set(error,
                       "%s or its samples have changed since they were measured, or the results "
                       "are too old to tell; run the sweep again",
                       model.files.at[0]);
    free(content.files.at);
    strings_free(&model.files);
    return ok;
}

/* The hashes prove it the right file wherever it is: in the folder of the run that began the curve,
 * of a later run, or here. */
static char *find_original(const struct results *results, const struct curve *curve,
                           const cJSON *settings, struct file_cache *cache, struct error *error) {
    const struct run *run = results_find(results, &run_type, curve->run);
    cJSON *files = cJSON_Parse(run ? run->files : "");
    struct strings folders = {0};
    strings_add(&folders, run && *run->folder ? run->folder : ".");
    for (size_t i = 0; i <= results->runs.count; i++) {
        const char *folder = i < results->runs.count ? results->runs.at[i]->folder : ".";
        if (*folder && !strings_has(&folders, folder))
            strings_add(&folders, folder);
    }
    char *path = NULL;
    struct error first = {0};
    for (size_t i = 0; !path && i < folders.count; i++)
        if (check_original(curve, settings, json_get(files, curve->content), folders.at[i], cache,
                           i ? &(struct error){0} : &first))
            path = path_join(folders.at[i], json_text(settings, "onnx", ""));
    if (!path)
        error_record(error, STATUS_BAD_INPUT, "%s", first.message);
    strings_free(&folders);
    cJSON_Delete(files);
    return path;
}

/* NAN if there is no such file. */
static double time_written(const char *path) {
    struct stat status;
    return stat(path, &status)
               ? NAN
               : (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

/* No hash is stored of a conversion. But it was complete when the converter wrote its answer beside
 * it, and before the curve's first point ended. The second shows one that was made again. */
static double time_converted(const struct curve *curve, const char *folder) {
    char *answer = path_join(folder, "conversion.json");
    double latest = time_written(answer);
    for (size_t i = 0; i < curve->points.count; i++) {
        const struct point *point = curve->points.at[i];
        if (point_usable(point) && point->role != ROLE_SURPLUS)
            latest = fmin(latest, point->started + point->elapsed_s + CLOCK_SLACK_S);
    }
    free(answer);
    return latest;
}

static bool check_converted(const char *path, double converted, struct error *error) {
    double written = time_written(path);
    return (!isnan(written) && !(written > converted)) ||
           error_set(error, "%s %s; run the sweep again with --fresh", path,
                     isnan(written)
                         ? "is missing"
                         : "has changed since it was measured, by its time of modification");
}

bool measured_file_read(const struct results *results, const struct curve *curve,
                        const cJSON *settings, struct file_cache *cache, char **path,
                        struct onnx_file *file, struct error *error) {
    *file = (struct onnx_file){0};
    if (!*curve->converted_file) {
        *path = find_original(results, curve, settings, cache, error);
        return *path && onnx_file_read(*path, file, error);
    }
    *path = text_copy(curve->converted_file);
    char *folder = path_folder(*path);
    double converted = time_converted(curve, folder);
    bool ok = check_converted(*path, converted, error) && onnx_file_read(*path, file, error);
    for (size_t i = 0; ok && i < file->external_files.count; i++) {
        char *weights = path_join(folder, file->external_files.at[i]);
        ok = check_converted(weights, converted, error);
        free(weights);
    }
    free(folder);
    return ok;
}
