#include "worker/probes/inputs/model_inputs.h"

static void report(const struct onnx_plan *plan, struct reply *reply) {
    if (plan->fixed_batch)
        reply_number(reply, "fixed_batch", (double)plan->fixed_batch);
    if (plan->remarks.length)
        reply_warn(reply, "%s", plan->remarks.data);
}

bool model_inputs_load(struct model_inputs *inputs, const struct onnx_file *file,
                       const cJSON *entry, struct reply *reply) {
    struct input_list *list = &inputs->list;
    struct onnx_plan *plan = &inputs->plan;
    if (!onnx_plan_start(plan, file, entry, &reply->error) || !input_list_read(list, plan, reply) ||
        !sample_inputs_read(&inputs->samples, json_get(entry, "inputs"), list, plan, reply) ||
        !onnx_plan_finish(plan, &reply->error))
        return false;
    for (size_t i = 0; i < list->count; i++)
        if (!input_finish(&list->at[i], plan, reply))
            return false;
    report(plan, reply);
    return true;
}

void model_inputs_note_defaults(const struct model_inputs *inputs, struct reply *reply) {
    cJSON *sizes = cJSON_CreateObject();
    for (size_t i = 0; i < inputs->plan.axes.count; i++) {
        const struct plan_axis *axis = inputs->plan.axes.at[i];
        if (axis->assumed)
            cJSON_AddNumberToObject(sizes, axis->name, (double)axis->size);
    }
    if (sizes->child)
        reply_note(reply, "default_dims", sizes);
    else
        cJSON_Delete(sizes);
}

void model_inputs_free(struct model_inputs *inputs) {
    input_list_free(&inputs->list);
    onnx_plan_free(&inputs->plan);
    samples_close(&inputs->samples);
}
