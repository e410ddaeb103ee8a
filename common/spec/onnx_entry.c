#include "common/spec/onnx_entry.h"

#include "common/onnx/onnx_plan.h"
#include "common/spec/shape.h"
#include "common/util/file.h"

enum {
    MAX_CHOICES = 32 /* in a message */
};

/* `passed_by` gets {KEY: {"names": {NAME: VALUE}, "choices": {NAME: null}}}. */
static void pass_by(cJSON *entry, const char *key, const struct map *known, const cJSON *written,
                    const cJSON *flags, cJSON *passed_by) {
    cJSON *kept = cJSON_CreateObject(), *value, *all = json_get(entry, key);
    cJSON_ArrayForEach (value, all) {
        bool own = json_get(written, key) && !json_get(json_get(flags, key), value->string);
        json_set(own || map_get(known, value->string)
                     ? kept
                     : json_section(json_section(passed_by, key), "names"),
                 value->string, cJSON_Duplicate(value, true));
    }
    if (cJSON_GetArraySize(kept) < cJSON_GetArraySize(all)) {
        cJSON_DeleteItemFromObjectCaseSensitive(entry, key);
        if (kept->child)
            json_set(entry, key, cJSON_Duplicate(kept, true));
    }
    cJSON_Delete(kept);
}

static void add_choice(cJSON *passed_by, const char *key, const char *name) {
    cJSON *choices = json_section(json_section(passed_by, key), "choices");
    if (cJSON_GetArraySize(choices) < MAX_CHOICES)
        json_set(choices, name, cJSON_CreateNull());
}

/* The fingerprint takes a missing `batch_dim` for 0, so it must be told where those differ. */
static void identify_batch_axes(const struct onnx_plan *inferred, cJSON *identity) {
    struct onnx_plan first = {0};
    cJSON *entry = cJSON_Parse("{\"batch_dim\": 0}");
    onnx_plan_start(&first, inferred->file, entry, &(struct error){0});
    for (size_t i = 0; i < inferred->file->inputs.count; i++)
        if (inferred->inputs[i].batch_axis != first.inputs[i].batch_axis)
            cJSON_AddNumberToObject(json_section(identity, "batch_axes"),
                                    inferred->inputs[i].declared->name,
                                    inferred->inputs[i].batch_axis);
    onnx_plan_free(&first);
    cJSON_Delete(entry);
}

void onnx_entry_keep_dims(cJSON *entry, const cJSON *axes, const cJSON *written, const cJSON *flags,
                          cJSON *passed_by) {
    struct map known = {0};
    cJSON *axis;
    cJSON_ArrayForEach (axis, axes) {
        map_put(&known, axis->string, axis);
        add_choice(passed_by, "dims", axis->string);
    }
    pass_by(entry, "dims", &known, written, flags, passed_by);
    map_free(&known);
}

void onnx_entry_adapt(struct spec_model *model, const char *folder, const cJSON *written,
                      const cJSON *flags, cJSON *passed_by, cJSON *identity) {
    char *path = path_join(folder, json_text(model->entry, "onnx", ""));
    struct onnx_file file;
    struct onnx_plan plan = {0};
    struct error ignored = {0};
    if (onnx_file_read(path, &file, &ignored) && onnx_plan_start(&plan, &file, NULL, &ignored)) {
        pass_by(model->entry, "dims", &plan.axes_by_name, written, flags, passed_by);
        pass_by(model->entry, "constants", &plan.inputs_by_name, written, flags, passed_by);
        for (size_t i = 0; i < plan.axes.count; i++)
            if (plan.axes.at[i]->is_other)
                add_choice(passed_by, "dims", plan.axes.at[i]->name);
        for (size_t i = 0; i < file.inputs.count; i++) {
            add_choice(passed_by, "constants", file.inputs.at[i].name);
            strings_add(&model->input_names, file.inputs.at[i].name);
        }
        model->convertible =
            text_equal(onnx_file_dtype(&file), "fp32") && !text_matches("*.ort", path);
        if (!json_get(model->entry, "batch_dim"))
            identify_batch_axes(&plan, identity);
    }
    onnx_plan_free(&plan);
    onnx_file_free(&file);
    free(path);
}

static bool is_kept(const struct spec_models *models, const char *key, const char *name) {
    for (size_t i = 0; i < models->count; i++)
        if (json_get(json_get(models->at[i].entry, key), name))
            return true;
    return false;
}

bool onnx_entry_check_names(const struct spec_models *models, const cJSON *passed_by,
                            struct fault *fault) {
    const cJSON *key, *name, *choice;
    cJSON_ArrayForEach (key, passed_by)
        for (name = json_get(key, "names") ? json_get(key, "names")->child : NULL; name;
             name = name->next) {
            if (is_kept(models, key->string, name->string))
                continue;
            const char *choices[MAX_CHOICES];
            const cJSON *listed = json_get(key, "choices");
            size_t count = 0;
            cJSON_ArrayForEach (choice, listed)
                choices[count++] = choice->string;
            return fault_at(fault, name, "%s: no model has %s \"%.200s\"%s", key->string,
                            text_equal(key->string, "dims") ? "a dynamic axis" : "an input",
                            name->string, count ? "" : "; leave it out") ||
                   shape_suggest(fault, name->string, choices, count);
        }
    return true;
}
