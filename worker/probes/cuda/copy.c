/* The backend cuda-copy: the bandwidth of the GPU's memory, or of its link to the host. */
#include "worker/probes/cuda/backends.h"
#include "worker/probes/cuda/session.h"

struct copy {
    struct session session;
    enum gpu_direction direction;
    size_t item_bytes;
    struct tensor checked;    /* on the GPU */
    const char *last_on_host; /* for to_host, where the last byte arrives */
};

/* Whole numbers that fill a signed byte. */
static struct stream byte_stream(void) {
    struct stream stream = generator_stream("x");
    stream.scale = 128;
    return stream;
}

static bool plan_copy(struct copy *self, struct tensor from, struct reply *reply) {
    struct session *session = &self->session;
    struct pool *pool = &session->batch_memory;
    if (self->direction == GPU_WITHIN_DEVICE) {
        if (!session_result(session, from, reply) ||
            !session_input(session, &from, byte_stream(), reply))
            return false;
        self->checked = session->result;
        plan_add_copy(&session->plan, self->checked.data, from.data, tensor_bytes(&from),
                      GPU_WITHIN_DEVICE);
        return session_download_result(session, reply);
    }
    if (!tensor_batch(&from, byte_stream(), pool, reply))
        return false;
    self->checked = from;
    if (self->direction == GPU_TO_DEVICE)
        return plan_add_upload(&session->plan, &from, pool, reply);
    self->last_on_host = plan_add_download(&session->plan, &from, pool, reply);
    return self->last_on_host != NULL;
}

static bool load_model(void *state, const struct probe_load *load, struct reply *reply) {
    static const char *const names[] = {
        [GPU_TO_DEVICE] = "to_device", [GPU_TO_HOST] = "to_host", [GPU_WITHIN_DEVICE] = "device"};
    struct copy *self = state;
    const cJSON *model = json_get(load->model, "copy");
    if (!model || load->tensor_parallel)
        return reply_unsupported(reply, "this backend runs unsharded copy models only");
    for (enum gpu_direction each = GPU_TO_DEVICE; each <= GPU_WITHIN_DEVICE; each++)
        if (text_equal(json_text(model, "direction", "device"), names[each]))
            self->direction = each;
    if (!self->direction)
        return reply_failed(reply, "copy.direction must be device, to_device or to_host");
    return size_read(json_get(model, "bytes_per_item"), "copy.bytes_per_item", &self->item_bytes,
                     reply) &&
           session_open(&self->session, load, 0, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct copy *self = state;
    struct tensor shape = {ELEMENT_INT8, batch, self->item_bytes, NULL};
    double passes = self->direction == GPU_WITHIN_DEVICE ? 2 : 1; /* a read and a write */
    reply_number(reply, "bytes", passes * tensor_bytes(&shape));
    return session_begin_batch(&self->session, reply) && plan_copy(self, shape, reply) &&
           session_end_batch(&self->session, reply);
}

/* A copy that stopped short would look like a fast one. */
static bool check_last_byte(const struct copy *self, struct reply *reply) {
    const struct tensor *result = &self->checked;
    size_t last = tensor_bytes(result) - 1;
    char found = 0, expected = 0;
    generator_fill_batch(byte_stream(), ELEMENT_INT8, result->items, result->width, last, 1,
                         &expected);
    if (self->last_on_host)
        found = *self->last_on_host;
    else if (!tensor_read(result, last, 1, &found, &self->session.gpu, reply))
        return false;
    return found == expected || reply_failed(reply, "the copy's last byte did not arrive");
}

static bool after_run(void *state, struct reply *reply) {
    return check_last_byte(state, reply) && session_after_run(state, reply);
}

const struct probe_backend copy_backend = {
    .name = "cuda-copy",
    .state_size = sizeof(struct copy),
    .describe = blas_describe,
    .load = load_model,
    .prepare = prepare,
    SESSION_SAMPLING,
    .after_run = after_run,
    .unload = session_close,
};
