#include "coordinator/export/measured_file.h"

#include <math.h>
#include <sys/stat.h>

#include "common/spec/converted.h"
#include "common/util/file.h"
#include "coordinator/store/disk.h"

/* A file server's clock may be ahead of the worker's. */
static const double CLOCK_SLACK_S = 2;

/* How close a place comes to holding what was measured. */
enum match {
    MATCH_NONE,
    MATCH_NAME,  /* a file has the model's path */
    MATCH_GRAPH, /* it is the model, but its weights are missing or have changed */
    MATCH_ALL
};

struct place_tried {
    char *path; /* owned */
    enum match match;
    struct error cause;
};

/* Takes over `tried`. Of equals, the first is kept. */
static void keep_closer(struct place_tried *best, const struct place_tried *tried) {
    bool is_closer = !best->path || tried->match > best->match;
    free(is_closer ? best->path : tried->path);
    if (is_closer)
        *best = *tried;
}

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
static struct place_tried try_original(const struct curve *curve, const char *folder,
                                       const char *file, const char *samples, const cJSON *hashes,
                                       struct file_cache *cache) {
    struct place_tried tried = {.path = path_join(folder, file)};
    struct spec_model model = {.name = curve->model, .kind = MODEL_ONNX};
    strings_add(&model.files, tried.path);
    if (!hashes && samples)
        strings_take(&model.files, path_join(folder, samples));
    struct content content = {0};
    content_read(&content, &model, cache, &(struct error){0}); /* a missing file has no hash */
    bool ok = check_each(&content, hashes, &tried.cause);
    if (ok && !hashes && !text_equal(content.hash.hex, curve->content))
        ok = error_set(&tried.cause,
                       "%s or its samples have changed since they were measured, or the results "
                       "are too old to tell; run the sweep again",
                       tried.path);
    const char *graph = content.files.at[0]->hash.hex;
    tried.match = ok                        ? MATCH_ALL
                  : !*graph                 ? MATCH_NONE
                  : is_among(hashes, graph) ? MATCH_GRAPH
                                            : MATCH_NAME;
    free(content.files.at);
    strings_free(&model.files);
    return tried;
}

static void add_folder(struct strings *folders, const char *folder) {
    if (*folder && !strings_has(folders, folder))
        strings_add(folders, folder);
}

/* Those of the run that began the curve, of the other runs and of the result files, and this one.
 */
static struct strings folders_to_search(const struct file_search *search, const struct run *first) {
    struct strings folders = {0};
    add_folder(&folders, first ? first->folder : "");
    for (size_t i = 0; i < search->results->runs.count; i++)
        add_folder(&folders, search->results->runs.at[i]->folder);
    for (size_t i = 0; i < search->result_files->count; i++) {
        char *folder = path_folder(search->result_files->at[i]);
        add_folder(&folders, folder);
        free(folder);
    }
    add_folder(&folders, ".");
    return folders;
}

static struct place_tried find_original(struct file_search *search, const struct curve *curve,
                                        const cJSON *settings) {
    const struct run *run = results_find(search->results, &run_type, curve->run);
    cJSON *files = cJSON_Parse(run ? run->files : "");
    const cJSON *hashes = json_get(files, curve->content);
    const char *file = json_text(settings, "onnx", ""), *slash = strrchr(file, '/');
    const char *samples =
        json_text(json_get(settings, "inputs"), "file", json_text(settings, "inputs", NULL));
    struct strings folders = folders_to_search(search, run);
    struct place_tried best = {0}, tried;
    for (size_t i = 0; best.match != MATCH_ALL && i < folders.count; i++) {
        tried = try_original(curve, folders.at[i], file, samples, hashes, &search->cache);
        keep_closer(&best, &tried);
    }
    /* It may have been copied without its folders. But many models are called model.onnx. */
    for (size_t i = 0; slash && best.match != MATCH_ALL && i < folders.count; i++) {
        tried = try_original(curve, folders.at[i], slash + 1, samples, hashes, &search->cache);
        tried.match = tried.match == MATCH_NAME ? MATCH_NONE : tried.match;
        keep_closer(&best, &tried);
    }
    strings_free(&folders);
    cJSON_Delete(files);
    return best;
}

/* NAN if there is no such file. */
static double time_written(const char *path) {
    struct stat status;
    return stat(path, &status)
               ? NAN
               : (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

/* A conversion was complete when the converter wrote its answer beside it, and before the curve's
 * first point ended. The second shows one that was made again. */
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

static bool check_time(const char *path, double converted, struct error *error) {
    double written = time_written(path);
    if (isnan(written))
        return error_set(error, "%s is missing", path);
    return !(written > converted) ||
           error_set(error,
                     "%s has changed since it was measured, by its time of modification (which "
                     "`cp -p` keeps)",
                     path);
}

/* For a curve without a hash, which an older release or a stopped run leaves. */
static bool check_times(const struct curve *curve, const char *path, struct error *error) {
    struct onnx_file file = {0};
    char *folder = path_folder(path);
    double converted = time_converted(curve, folder);
    bool ok = check_time(path, converted, error) && onnx_file_read(path, &file, error);
    for (size_t i = 0; ok && i < file.external_files.count; i++) {
        char *weights = path_join(folder, file.external_files.at[i]);
        ok = check_time(weights, converted, error);
        free(weights);
    }
    free(folder);
    onnx_file_free(&file);
    return ok;
}

static bool check_hash(const struct curve *curve, const char *path, struct file_cache *cache,
                       struct error *error) {
    struct hash hash;
    return converted_hash(path, cache, &hash, error) &&
           (text_equal(hash.hex, curve->converted_content) ||
            error_set(error, "%s, or a weights file of it, has changed since it was measured",
                      path));
}

static struct place_tried try_converted(const struct curve *curve, const char *cache_folder,
                                        const char *file, struct file_cache *cache) {
    struct place_tried tried = {.path = path_join(cache_folder, file)};
    bool ok = *curve->converted_content ? check_hash(curve, tried.path, cache, &tried.cause)
                                        : check_times(curve, tried.path, &tried.cause);
    tried.match = ok ? MATCH_ALL : file_exists(tried.path) ? MATCH_NAME : MATCH_NONE;
    return tried;
}

/* The end of a conversion's path, from its cache folder on; NULL if it is in none. */
static const char *within_cache(const char *path) {
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, "/converted/")); at++)
        last = at + 1;
    return last;
}

static struct place_tried find_converted(struct file_search *search, const struct curve *curve) {
    struct place_tried best = try_converted(curve, ".", curve->converted_file, &search->cache);
    const char *file = within_cache(curve->converted_file);
    for (size_t i = 0; file && best.match != MATCH_ALL && i < search->result_files->count; i++) {
        char *folder = disk_beside(search->result_files->at[i], "cache");
        struct place_tried tried = try_converted(curve, folder, file, &search->cache);
        keep_closer(&best, &tried);
        free(folder);
    }
    if (best.match != MATCH_ALL)
        error_append(&best.cause, "; %srun the sweep again with --fresh",
                     best.match == MATCH_NONE ? "copy the result file's .d folder with it, or "
                                              : "");
    return best;
}

bool measured_file_read(struct file_search *search, const struct curve *curve,
                        const cJSON *settings, char **path, struct onnx_file *file,
                        struct error *error) {
    struct place_tried best = *curve->converted_file ? find_converted(search, curve)
                                                     : find_original(search, curve, settings);
    *file = (struct onnx_file){0};
    *path = best.path;
    return best.match == MATCH_ALL ? onnx_file_read(*path, file, error)
                                   : error_set(error, "%s", best.cause.message);
}
