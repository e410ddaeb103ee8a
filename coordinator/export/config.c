#include "coordinator/export/config.h"

#include <inttypes.h>

#include "coordinator/export/runtime_options.h"
#include "coordinator/output/format.h"

/* Triton's `dims` leave out the axis that it batches along, and may not be empty. One value for
 * each item needs a `reshape`. A scalar must not have one. */
static void write_tensor(struct pbtxt *out, const char *role, const struct signature_tensor *tensor,
                         bool is_batched) {
    struct text dims = {0};
    for (size_t i = is_batched ? 1 : 0; i < tensor->dims.count; i++)
        text_add_item(&dims, ", ", "%" PRId64, tensor->dims.at[i]);
    pbtxt_open(out, role);
    pbtxt_string(out, "name", tensor->name);
    pbtxt_line(out, "data_type: %s", tensor->data_type);
    pbtxt_line(out, "dims: [ %s ]", dims.length ? dims.data : "1");
    if (is_batched && !dims.length)
        pbtxt_line(out, "reshape { shape: [ ] }");
    pbtxt_close(out);
    free(dims.data);
}

static void write_signature(struct deployment *deployment, struct pbtxt *out) {
    const struct signature *signature = &deployment->model.signature;
    for (size_t i = 0; i < signature->inputs.count; i++)
        write_tensor(out, "input", &signature->inputs.at[i], deployment->max_batch > 0);
    for (size_t i = 0; i < signature->outputs.count; i++)
        write_tensor(out, "output", &signature->outputs.at[i], deployment->max_batch > 0);
    if (signature->padded && deployment->max_batch > 1)
        deployment_note(deployment,
                        "Its output \"%s\" is longer in a batch than alone, so a reply's shape "
                        "depends on the other requests.",
                        signature->padded);
    if (!signature->outputs.count)
        deployment_note(
            deployment,
            "The file leaves sizes of its outputs open. Triton fills them in, so do not start "
            "it with --disable-auto-complete-config.");
    else if (signature->doubtful)
        deployment_note(deployment,
                        "The file leaves sizes of its output \"%s\" open, so they are inferred. If "
                        "Triton expects others, delete every `output` from config.pbtxt, and it "
                        "fills them in.",
                        signature->doubtful);
}

static void write_heading(const struct deployment *deployment, struct pbtxt *out) {
    const struct curve *curve = deployment->model.rated->curve;
    char *label = curve_label(curve);
    pbtxt_comment(out, "Written by batchsweep for %s, as measured on %s.", label,
                  curve->device_class);
    if (deployment->assumed) {
        char *rate = format_number(deployment->rate, STYLE_PLAIN);
        pbtxt_comment(out,
                      "Planned for %s requests a second on each instance, at a p99 of %.4g ms.",
                      rate, deployment->p99_ms);
        pbtxt_comment(out, "Assumed: %s.", deployment->assumed);
        free(rate);
    }
    for (size_t i = 0; i < deployment->notes.count; i++)
        pbtxt_comment(out, "%s", deployment->notes.at[i]);
    free(label);
}

void config_make(struct deployment *deployment, const struct results *results) {
    struct pbtxt body = {0}, whole = {0};
    pbtxt_string(&body, "name", deployment->name);
    pbtxt_string(&body, "platform", "onnxruntime_onnx");
    pbtxt_string(&body, "backend", "onnxruntime");
    pbtxt_line(&body, "max_batch_size: %" PRId64, deployment->max_batch);
    write_signature(deployment, &body);
    if (deployment->max_batch)
        pbtxt_line(&body, "dynamic_batching { max_queue_delay_microseconds: %.0f }",
                   1000 * deployment->queue_delay_ms);
    runtime_options_write(deployment, results, &body);
    write_heading(deployment, &whole); /* only now are the notes complete */
    text_add(&whole.text, body.text.data);
    deployment->config = text_take(&whole.text);
    free(body.text.data);
}
