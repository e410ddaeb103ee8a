/* `batchsweep init`: a spec to start from, with the axes that the model files leave open. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/onnx/onnx_file.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/cli/spec_flags.h"

enum {
    NO_AXIS = -1
};

static bool is_dynamic(const struct onnx_value *input, size_t axis) {
    return input->axes.at[axis].size < 0;
}

/* The dynamic axis that is called a batch, or else the first if that is dynamic. */
static int batch_axis(const struct onnx_value *input) {
    for (size_t i = 0; i < input->axes.count; i++)
        if (is_dynamic(input, i) && strcasestr(input->axes.at[i].name, "batch"))
            return (int)i;
    return !input->ranked || (input->axes.count && is_dynamic(input, 0)) ? 0 : NO_AXIS;
}

static void add_dims(cJSON *dims, const struct onnx_value *input) {
    int batch = batch_axis(input);
    for (size_t i = 0; i < input->axes.count; i++) {
        const char *name = input->axes.at[i].name;
        if (is_dynamic(input, i) && (int)i != batch && !json_get(dims, name) &&
            (batch == NO_AXIS || !text_equal(name, input->axes.at[batch].name)))
            cJSON_AddNumberToObject(dims, name, (double)onnx_file_default_size(input, i));
    }
}

static void add_unless_empty(cJSON *entry, const char *key, cJSON *object) {
    if (object->child)
        cJSON_AddItemToObject(entry, key, object);
    else
        cJSON_Delete(object);
}

static void add_axes(cJSON *entry, const struct onnx_values *inputs, const char *path) {
    bool batched = false;
    for (size_t i = 0; i < inputs->count; i++)
        batched = batched || batch_axis(&inputs->at[i]) != NO_AXIS;
    if (!batched)
        log_warning("%s has no dynamic batch axis, so it gives one point; export it with one "
                    "(dynamic_axes in torch.onnx.export) to sweep it",
                    path);
    cJSON *dims = cJSON_CreateObject(), *batch_dim = cJSON_CreateObject();
    for (size_t i = 0; i < inputs->count; i++) {
        int axis = batch_axis(&inputs->at[i]);
        add_dims(dims, &inputs->at[i]);
        if (batched && axis != 0)
            cJSON_AddItemToObject(batch_dim, inputs->at[i].name,
                                  axis == NO_AXIS ? cJSON_CreateNull() : cJSON_CreateNumber(axis));
    }
    add_unless_empty(entry, "dims", dims);
    add_unless_empty(entry, "batch_dim", batch_dim);
}

/* The way to a file from a real folder. The file keeps its name, since it may be a link that lies
 * beside its weights. */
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

/* On one line, spaced as people write it. */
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

/* `folder` is the spec's, or NULL if that is the current one. */
static bool add_model(struct text *text, const struct spec_model *model, const char *folder,
                      struct error *error) {
    const char *given = json_text(model->entry, "onnx", "");
    struct onnx_file file;
    bool ok = onnx_file_read(model->files.at[0], &file, error);
    if (ok) {
        char *path =
            folder && *given != '/' ? relative_path(folder, model->files.at[0]) : text_copy(given);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "name", model->name);
        cJSON_AddStringToObject(entry, "onnx", path);
        add_axes(entry, &file.inputs, given);
        add_json(text, entry);
        cJSON_Delete(entry);
        free(path);
    }
    onnx_file_free(&file);
    return ok;
}

static bool write_spec(const struct spec *spec, const char *output, struct text *text,
                       struct error *error) {
    char *folder = output ? path_folder(output) : NULL;
    char *real = folder ? realpath(folder, NULL) : NULL;
    bool ok = true;
    text_add(text, "{\n  \"models\": [");
    for (size_t i = 0; ok && i < spec->models.count; i++) {
        text_add(text, i ? ",\n    " : "\n    ");
        ok = add_model(text, &spec->models.at[i],
                       real && !text_equal(real, spec->folder) ? real : NULL, error);
    }
    text_add(text, "\n  ]\n}\n");
    free(real);
    free(folder);
    return ok;
}

static bool create_file(const char *path, const struct text *text, struct error *error) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "%s: exists already; remove it, or name another file", path);
    if (fd < 0)
        return error_set(error, "%s: cannot be created: %s", path, strerror(errno));
    bool written = file_write_all(fd, text->data, text->length);
    if (close(fd) != 0 || !written) {
        error_record(error, STATUS_CANNOT_WRITE, "%s: cannot be written: %s", path,
                     strerror(errno));
        unlink(path);
        return false;
    }
    log_info("Wrote %s. `batchsweep check` shows its plan, and `batchsweep run` sweeps it.", path);
    return true;
}

static enum status run(const struct arguments *arguments, struct error *error) {
    const char *output = arguments_text(arguments, "output");
    struct spec_source source = {.folder = ".", .strategies = spec_flags_strategies};
    struct spec spec;
    struct text text = {0};
    if (spec_from_files(&arguments->operands, &source, &spec, error) &&
        write_spec(&spec, output, &text, error)) {
        if (output)
            create_file(output, &text, error);
        else
            fputs(text.data, stdout);
    }
    free(text.data);
    spec_free(&spec);
    return error->status;
}

static const struct flag flags[] = {
    {"output", 'o', "FILE", "write this new file instead of standard output"},
    {0},
};

const struct command init_command = {
    .name = "init",
    .operands = "MODEL.onnx...",
    .summary = "write a spec to start from",
    .details =
        "Lists each model with its batch axes, and a likely size for each other dynamic axis.\n"
        "It never overwrites a file.\n"
        "\n"
        "  batchsweep init models/*.onnx -o sweep.json\n",
    .flags = {flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
