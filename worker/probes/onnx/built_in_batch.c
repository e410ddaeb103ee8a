/* The runtime's reason suggests sizes, and trials decide: a size is built in if it runs and its
 * neighbours do not. That tells it from a minimum, a maximum or a required multiple. */
#include "worker/probes/onnx/built_in_batch.h"

#include "worker/probes/kit/size.h"

/* A trial can cost as much as an inference, so a size from a reason's numbers must be a likely one.
 */
enum {
    MAX_BATCH = 1024, /* that a Reshape implies */
    MAX_SUGGESTED = 128,
    MAX_TRIED = 8,
    MAX_NUMBERS = 16,
};

struct shape {
    int64_t dims[ONNX_MAX_RANK];
    size_t rank;
    double elements;
};

/* Every item is the same, so that one which the model refuses does not look like a size. */
static bool runs(struct model *model, size_t batch) {
    static const struct item_order first_item_only;
    const OrtApi *api = model->runtime.api;
    size_t count = model->inputs.list.count, all = count + model->file.outputs.count;
    OrtValue **values = memory_new(all, sizeof *values);
    struct reply ignored = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct input_tensor tensor = input_tensor(&model->inputs.list, i, batch);
        tensor.order = &first_item_only;
        ok = model_fill_host_input(model, &tensor, &values[i], &ignored);
    }
    OrtStatus *status =
        ok ? api->Run(model->session, NULL, model->input_names, (const OrtValue *const *)values,
                      count, model->output_names, all - count, values + count)
           : NULL;
    api->ReleaseStatus(status);
    for (size_t i = 0; i < all; i++)
        api->ReleaseValue(values[i]);
    free(values);
    return ok && !status;
}

/* Batch 1 proves nothing as a neighbour, since it broadcasts against a constant of any size. */
static bool is_only_size(struct model *model, size_t batch) {
    return batch && batch != model->batch && runs(model, batch) && !runs(model, batch + 1) &&
           !runs(model, batch == 1 ? 4 : 2 * batch) && (batch <= 2 || !runs(model, batch - 1));
}

/* The sizes that follow a label such as "shape:{". */
static struct shape read_shape(const char *reason, const char *label) {
    struct shape shape = {.elements = 1};
    char *at = strstr(reason, label);
    for (at = at ? at + strlen(label) - 1 : NULL;
         at && (*at == '{' || *at == ',') && shape.rank < ONNX_MAX_RANK;) {
        shape.dims[shape.rank] = strtoll(at + 1, &at, 10);
        shape.elements *= (double)shape.dims[shape.rank++];
    }
    return shape;
}

/* The batch at which a Reshape's input would have the requested number of elements. Another axis
 * of the wrong size could be made up for in that way too, so the batch must show in the shapes. */
static size_t fit_reshape(const struct shape *given, const struct shape *wanted, size_t batch) {
    double exact = (double)batch * wanted->elements / given->elements;
    int64_t fit = exact >= 1 && exact <= MAX_BATCH ? (int64_t)exact : 0;
    if (!fit || (double)fit != exact)
        return 0;
    bool shows = wanted->dims[0] != given->dims[0] && wanted->dims[0] % fit == 0;
    for (size_t i = 0; i < given->rank && i < wanted->rank; i++)
        shows |= given->dims[i] == (int64_t)batch && wanted->dims[i] == fit;
    return shows ? (size_t)fit : 0;
}

static bool has_other_dynamic_axes(const struct onnx_file *file) {
    for (size_t i = 0; i < file->inputs.count; i++)
        for (size_t axis = 0, dynamic = 0; axis < file->inputs.at[i].axes.count; axis++)
            if ((dynamic += file->inputs.at[i].axes.at[axis].size < 0) > 1)
                return true;
    return false;
}

/* Where two shapes disagree about the batch, the reason has both sizes. After a Reshape to
 * [N, -1] they disagree by the ratio of the sizes, as they would for another axis that is wrong. */
static void suggest_sizes(const struct model *model, const char *reason, bool *suggested) {
    size_t numbers[MAX_NUMBERS], count = 0, batch = model->batch;
    for (char *at = (char *)reason; count < MAX_NUMBERS && *(at += strcspn(at, "0123456789"));)
        numbers[count++] = strtoull(at, &at, 10);
    bool by_ratio = !has_other_dynamic_axes(&model->file);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++) {
            size_t scaled = size_times(batch, numbers[i]), divisor = numbers[j];
            if (divisor && (by_ratio || divisor == batch) && scaled % divisor == 0 &&
                scaled / divisor <= MAX_SUGGESTED)
                suggested[scaled / divisor] = true;
        }
    if (batch / 2 <= MAX_SUGGESTED) /* the search came from there */
        suggested[batch / 2] = true;
}

size_t built_in_batch_find(struct model *model, const char *reason) {
    struct shape given = read_shape(reason, "Input shape:{"),
                 wanted = read_shape(reason, "requested shape:{");
    if (given.rank && wanted.rank && wanted.elements > 0) {
        size_t fit = fit_reshape(&given, &wanted, model->batch);
        return is_only_size(model, fit) ? fit : 0;
    }
    /* A constant of any size broadcasts against batch 1, which then runs without being built in. */
    bool broadcasts = strstr(reason, "broadcast") != NULL;
    if (!broadcasts && is_only_size(model, 1))
        return 1;
    bool suggested[MAX_SUGGESTED + 1] = {0};
    suggest_sizes(model, reason, suggested);
    for (size_t size = 2, tried = 0; size <= MAX_SUGGESTED && tried < MAX_TRIED; size++) {
        if (suggested[size] && is_only_size(model, size))
            return size;
        tried += suggested[size];
    }
    return 0;
}
