#include "common/onnx/onnx_plan.h"

#include "common/onnx/plan_batch.h"
#include "common/onnx/plan_sizes.h"
#include "common/onnx/plan_values.h"

enum {
    SHOWN_NAMES = 8 /* in a message */
};

static void list_inputs(struct onnx_plan *plan) {
    const struct onnx_values *inputs = &plan->file->inputs;
    plan->inputs = memory_new(inputs->count, sizeof *plan->inputs);
    for (size_t i = 0; i < inputs->count; i++) {
        const struct onnx_value *input = plan->inputs[i].declared = &inputs->at[i];
        map_put(&plan->inputs_by_name, input->name, &plan->inputs[i]);
        for (size_t j = 0; j < input->axes.count; j++) {
            const char *name = input->axes.at[j].name;
            if (input->axes.at[j].size >= 0 || map_get(&plan->axes_by_name, name))
                continue;
            struct plan_axis axis = {name, input, j, .size = PLAN_BATCH};
            axis.bit = plan->axes.count < DRY_RUN_AXES ? UINT64_C(1) << plan->axes.count : 0;
            vec_push(&plan->axes, memory_copy(&axis, 1, sizeof axis));
            map_put(&plan->axes_by_name, name, plan->axes.at[plan->axes.count - 1]);
        }
    }
}

bool onnx_plan_start(struct onnx_plan *plan, const struct onnx_file *file, const cJSON *entry,
                     struct error *error) {
    plan->file = file;
    list_inputs(plan);
    return plan_values_read(plan, json_get(entry, "constants"), error) &&
           plan_batch_find(plan, json_get(entry, "batch_dim"), error) &&
           plan_sizes_read(plan, json_get(entry, "dims"), error);
}

bool onnx_plan_finish(struct onnx_plan *plan, struct error *error) {
    plan_sizes_choose(plan);
    return plan_values_choose(plan, error);
}

void onnx_plan_free(struct onnx_plan *plan) {
    for (size_t i = 0; plan->inputs && i < plan->file->inputs.count; i++)
        free(plan->inputs[i].listed.at);
    for (size_t i = 0; i < plan->axes.count; i++)
        free(plan->axes.at[i]);
    free(plan->inputs);
    free(plan->axes.at);
    free(plan->remarks.data);
    map_free(&plan->inputs_by_name);
    map_free(&plan->axes_by_name);
}

struct plan_axis *onnx_plan_axis(const struct onnx_plan *plan, const struct plan_input *input,
                                 size_t axis) {
    const struct onnx_axis *declared = &input->declared->axes.at[axis];
    return declared->size < 0 ? map_get(&plan->axes_by_name, declared->name) : NULL;
}

int64_t onnx_plan_size(const struct onnx_plan *plan, const struct plan_input *input, size_t axis) {
    const struct plan_axis *dynamic = onnx_plan_axis(plan, input, axis);
    return (int)axis == input->batch_axis ? PLAN_BATCH
           : dynamic                      ? dynamic->size
                                          : input->declared->axes.at[axis].size;
}

struct plan_input *onnx_plan_input(const struct onnx_plan *plan, const char *key, const char *name,
                                   struct error *error) {
    struct plan_input *input = map_get(&plan->inputs_by_name, name);
    if (input)
        return input;
    (void)error_set(error, "%s: there is no input \"%s\"; the inputs are", key, name);
    for (size_t i = 0; i < plan->file->inputs.count; i++)
        error_append(error, "%s \"%s\"", i ? "," : "", plan->file->inputs.at[i].name);
    return NULL;
}

void onnx_plan_remark(struct onnx_plan *plan, const char *format, ...) {
    text_add(&plan->remarks, plan->remarks.length ? " " : "");
    TEXT_ADD_ARGUMENTS(&plan->remarks, format);
}

void onnx_plan_remark_using(struct onnx_plan *plan, struct strings *assumed, const char *remedy) {
    struct text list = {0};
    for (size_t i = 0; i < assumed->count && i < SHOWN_NAMES; i++)
        text_add_item(&list, ", ", "%s", assumed->at[i]);
    if (assumed->count > SHOWN_NAMES)
        text_addf(&list, " and %zu more", assumed->count - SHOWN_NAMES);
    if (assumed->count)
        onnx_plan_remark(plan, "Using %s. Set %s with `%s`.", list.data,
                         assumed->count > 1 ? "them" : "it", remedy);
    free(list.data);
    strings_free(assumed);
}

bool onnx_plan_name_has(const char *name, const char *words) {
    char *whole = text_format("^%s$", name), *list = text_copy(words), *rest = list;
    bool found = false;
    for (const char *word; !found && (word = strsep(&rest, " "));)
        found = strcasestr(whole, word);
    free(list);
    free(whole);
    return found;
}
