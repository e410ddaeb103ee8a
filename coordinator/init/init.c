#include "coordinator/init/init.h"

#include <errno.h>
#include <stdio.h>

#include "common/onnx/onnx_plan.h"
#include "common/records/variant.h"
#include "common/util/file.h"
#include "common/util/log.h"

/* An axis that follows others is left out, so that it still does when those are changed. */
static void add_axes(cJSON *entry, const struct onnx_plan *plan) {
    for (size_t i = 0; i < plan->axes.count; i++) {
        const struct plan_axis *axis = plan->axes.at[i];
        if (axis->assumed && !axis->terms[0])
            cJSON_AddNumberToObject(json_section(entry, variant_axes[VARIANT_DIMS].name),
                                    axis->name, (double)axis->size);
    }
    for (size_t i = 0; !plan->fixed_batch && i < plan->file->inputs.count; i++) {
        int axis = plan->inputs[i].batch_axis;
        if (axis != 0)
            cJSON_AddItemToObject(json_section(entry, "batch_dim"), plan->inputs[i].declared->name,
                                  axis == PLAN_NO_AXIS ? cJSON_CreateNull()
                                                       : cJSON_CreateNumber(axis));
    }
}

/* `path` relative to the resolved folder `from`. A link in the file's own name is not resolved,
 * because its external weights may be next to the link. */
static char *relative_path(const char *from, const char *path) {
    char *folder = path_folder(path), *real = realpath(folder, NULL), *start = path_join(from, "");
    char *target = path_join(real ? real : folder, strrchr(path, '/') + 1);
    size_t shared = 0;
    for (size_t i = 0; start[i] && start[i] == target[i]; i++)
        shared = start[i] == '/' ? i + 1 : shared;
    struct text text = {0};
    for (const char *at = start + shared; *at; at++)
        text_add(&text, *at == '/' ? "../" : "");
    text_add(&text, target + shared);
    free(target);
    free(start);
    free(real);
    free(folder);
    return text_take(&text);
}

/* Prints on one line, with a space after each colon and comma. */
static void add_json(struct text *text, const cJSON *value) {
    if (!cJSON_IsObject(value)) {
        char *printed = json_print(value);
        text_add(text, printed);
        free(printed);
        return;
    }
    text_add(text, "{");
    for (const cJSON *member = value->child; member; member = member->next) {
        add_json(text, &(cJSON){.type = cJSON_String, .valuestring = member->string});
        text_add(text, ": ");
        add_json(text, member);
        text_add(text, member->next ? ", " : "");
    }
    text_add(text, "}");
}

/* The model as it was given, with its file's path made relative to `folder`, unless that is NULL.
 */
static char *source_of(const struct spec_model *model, const char *folder) {
    const char *given = json_text(model->entry, model_kinds[model->kind].name, "");
    bool is_folder = model->kind == MODEL_HUB && file_exists(given);
    if (!folder || *given == '/' || !(model->files.count || is_folder))
        return text_copy(given);
    if (is_folder)
        return path_absolute(given);
    char *path = relative_path(folder, model->files.at[0]);
    char *source =
        text_format("%s%s", path, model->kind == MODEL_PYTHON ? strrchr(given, ':') : "");
    free(path);
    return source;
}

static bool read_axes(cJSON *entry, const struct spec_model *model, struct error *error) {
    struct onnx_file file;
    struct onnx_plan plan = {0};
    bool ok = onnx_file_read(model->files.at[0], &file, error) &&
              onnx_plan_start(&plan, &file, NULL, error) && onnx_plan_finish(&plan, error);
    if (ok)
        add_axes(entry, &plan);
    if (ok && plan.remarks.length)
        log_info("%s: %s", model->name, plan.remarks.data);
    onnx_plan_free(&plan);
    onnx_file_free(&file);
    return ok;
}

/* `folder` is where the spec goes, or NULL for the current folder. A model that cannot be read is
 * added too, without its axes. */
static bool add_model(struct text *text, const struct spec_model *model, const char *folder,
                      struct error *error) {
    char *source = source_of(model, folder);
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", model->name);
    cJSON_AddStringToObject(entry, model_kinds[model->kind].name, source);
    bool ok = model->kind != MODEL_ONNX || read_axes(entry, model, error);
    add_json(text, entry);
    cJSON_Delete(entry);
    free(source);
    return ok;
}

static bool create_file(const char *path, const char *text, struct error *error) {
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return error_set(error, "%s: exists already; remove it, or name another file", path);
    if (!file)
        return error_set(error, "%s: cannot be created: %s", path, strerror(errno));
    bool written = fputs(text, file) >= 0;
    if (fclose(file) != 0 || !written) {
        error_set_write(error, "%s: cannot be written: %s", path, strerror(errno));
        remove(path);
        return false;
    }
    log_info("Wrote %s. `batchsweep check` shows its plan, and `batchsweep run` sweeps it.", path);
    return true;
}

bool init_write_spec(const struct spec *spec, const char *output, struct error *error) {
    char *folder = path_folder(output ? output : "."), *real = realpath(folder, NULL);
    const char *elsewhere = output && real && !text_equal(real, spec->folder) ? real : NULL;
    struct text text = {0};
    bool ok = false; /* until a model has been read */
    text_add(&text, "{\n  \"models\": [");
    for (size_t i = 0; i < spec->models.count; i++) {
        text_add(&text, i ? ",\n    " : "\n    ");
        struct error unread = {0};
        if (add_model(&text, &spec->models.at[i], elsewhere, &unread))
            ok = true;
        else if (ok || i + 1 < spec->models.count)
            log_warning("%s", unread.message);
        else
            *error = unread;
    }
    text_add(&text, "\n  ]\n}\n");
    if (ok && output)
        ok = create_file(output, text.data, error);
    else if (ok)
        fputs(text.data, stdout);
    free(text.data);
    free(real);
    free(folder);
    return ok;
}
