#include "coordinator/check/assumptions.h"

#include <stdio.h>

#include "common/onnx/onnx_plan.h"
#include "common/util/log.h"

/* `printed` keeps the variants from repeating a line. */
static bool print_variant(const struct spec_model *model, const struct onnx_file *file,
                          const char *variant, struct strings *printed) {
    cJSON *entry = spec_probe_entry(model, variant);
    struct onnx_plan plan = {0};
    struct error error = {0};
    /* Samples decide the sizes and values, and only the probe reads them. */
    bool ok = onnx_file_takes_tensors(file, &error) &&
              onnx_plan_start(&plan, file, entry, &error) &&
              (json_get(entry, "inputs") || onnx_plan_finish(&plan, &error));
    const char *line = ok ? plan.remarks.data : error.message;
    if (line && !strings_has(printed, line)) {
        strings_add(printed, line);
        log_line(ok ? "" : "warning: ", "%s: %s", model->name, line);
    }
    onnx_plan_free(&plan);
    cJSON_Delete(entry);
    return ok;
}

bool assumptions_print(const struct spec_model *model) {
    if (model->kind != MODEL_ONNX)
        return true;
    struct onnx_file file;
    struct error error = {0};
    struct strings printed = {0};
    fflush(stdout);
    bool ok = onnx_file_read(model->files.at[0], &file, &error);
    if (ok)
        for (size_t i = 0; i < model->variants.count; i++)
            ok &= print_variant(model, &file, model->variants.at[i], &printed);
    else
        log_warning("%s", error.message);
    strings_free(&printed);
    onnx_file_free(&file);
    return ok;
}
