/* A spec, with the real strategies. Its files are those among the ONNX harness's inputs. */
#include "common/spec/document.h"
#include "common/spec/spec.h"
#include "coordinator/search/search.h"
#include "tests/fuzz/fuzz.h"
#include "worker/stop/stop.h"

static const struct spec_source source = {"s.json", TESTS_DIR "/fuzz/inputs/onnx",
                                          .strategies = {stop_schema_at, search_schema_at}};

/* Made-up paths and patterns must not roam the machine. */
static bool may_leave_the_folder(const uint8_t *bytes, size_t length) {
    struct error error = {0};
    cJSON *document = document_parse(bytes, length, &(struct fault){.error = &error});
    char *text = json_print(document);
    bool may = strchr(text, '/') || strstr(text, "..");
    free(text);
    cJSON_Delete(document);
    return may;
}

static void check_model(const struct spec_model *model) {
    fuzz_require(model->variants.count && model->backends.count && model->gpus.count,
                 "a model has a curve");
    for (size_t i = 0; i < model->batch_sizes.count; i++)
        fuzz_require(model->batch_sizes.at[i] > (i ? model->batch_sizes.at[i - 1] : 0),
                     "batch sizes ascend");
    cJSON_Delete(spec_probe_entry(model, model->variants.at[0]));
    fingerprint_build(model, model->variants.at[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (may_leave_the_folder(bytes, length))
        return 0;
    struct spec spec = {0};
    struct error error = {0};
    bool ok = spec_parse(bytes, length, &source, &spec, &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < spec.models.count; i++)
        check_model(&spec.models.at[i]);
    spec_free(&spec);
    return 0;
}
