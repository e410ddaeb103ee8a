#include "coordinator/export/candidate.h"

#include <inttypes.h>

#include "common/records/backend.h"
#include "coordinator/capacity/plan.h"

const char *candidate_why_unserved(const struct rated_curve *rated) {
    const char *reason = capacity_plan_why_unserved(rated);
    return !reason && rated->curve->gpus > 1 ? "it ran on several devices" : reason;
}

static bool runs_onnx_file(const struct curve *curve, const cJSON *settings, struct error *error) {
    const struct backend *backend = backend_find(curve->backend);
    if (json_get(settings, "command"))
        return error_set(error, "it is a command, not an ONNX file");
    if (!backend || !backend_is_onnx(backend))
        return error_set(error, "%s runs no ONNX file%s", curve->backend,
                         backend && backend_is_torch(backend) && !json_get(settings, "bmm")
                             ? " (to export a PyTorch model, sweep it on an ONNX backend too)"
                             : "");
    const char *path =
        *curve->converted_file ? curve->converted_file : json_text(settings, "onnx", NULL);
    if (!path)
        return error_set(error, "the results name no ONNX file for it");
    return !text_matches("*.ort", path) ||
           error_set(error, "it is a .ort file; sweep the .onnx file that it was made from");
}

/* The copy must stay in the model's folder, and leave the model's own name free. */
static bool check_weights(const char *path, struct error *error) {
    char *steps = text_format("/%s/", path);
    const char *inner = path;
    while (text_starts_with(inner, "./"))
        inner += 2;
    bool is_outside = *path == '/' || strstr(steps, "/../");
    free(steps);
    if (is_outside)
        return error_set(error, "its weights file \"%s\" is outside its folder", path);
    return !text_equal(inner, CANDIDATE_FILE) ||
           error_set(error, "its weights file is called " CANDIDATE_FILE ", as the model must be");
}

static void find_max_batch(struct candidate *candidate) {
    struct service service = service_of(candidate->rated);
    if (service.fault && !service_limit(&service))
        signature_set_unbatched(&candidate->signature, "its batch %" PRId64 " ended as `%s`",
                                service.fault->batch, point_status_names[service.fault->status]);
    candidate->max_batch = candidate->signature.unbatched ? 0 : service_limit(&service);
    service_free(&service);
}

static bool read_file(struct candidate *candidate, struct file_search *search,
                      struct error *error) {
    const struct curve *curve = candidate->rated->curve;
    struct onnx_file file;
    struct error lost = {0};
    bool ok = true;
    if (measured_file_read(search, curve, candidate->settings, &candidate->path, &file, &lost)) {
        strings_add_all(&candidate->weights, &file.external_files);
        ok = signature_read(&candidate->signature, &file, curve, candidate->settings, error);
    } else {
        candidate->lost = text_copy(lost.message);
    }
    for (size_t i = 0; ok && i < candidate->weights.count; i++)
        ok = check_weights(candidate->weights.at[i], error);
    onnx_file_free(&file);
    return ok;
}

struct candidate candidate_of(const struct rated_curve *rated, struct file_search *search) {
    struct candidate candidate = {rated, .settings = cJSON_Parse(rated->curve->settings)};
    struct error error = {0};
    if (runs_onnx_file(rated->curve, candidate.settings, &error) &&
        read_file(&candidate, search, &error))
        find_max_batch(&candidate);
    else
        candidate.unloadable = text_copy(error.message);
    return candidate;
}

void candidate_free(struct candidate *candidate) {
    cJSON_Delete(candidate->settings);
    free(candidate->unloadable);
    free(candidate->lost);
    free(candidate->path);
    strings_free(&candidate->weights);
    signature_free(&candidate->signature);
    *candidate = (struct candidate){0};
}
