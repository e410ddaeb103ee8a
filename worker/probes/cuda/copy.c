/* The backend cuda-copy: the bandwidth of the GPU's memory, or of its link to the host. */
#include "worker/probes/cuda/backends.h"
#include "worker/probes/cuda/session.h"
#include "worker/probes/cuda/transfer.h"

struct copy {
    struct session session;
    const struct direction *direction;
    size_t item_bytes;
    const char *last_on_host; /* where the last byte arrives, if not in the session's result */
};

/* Whole numbers that fill a signed byte. */
static struct stream byte_stream(void) {
    struct stream stream = generator_stream("x");
    stream.scale = 128;
    return stream;
}

static bool plan_on_device(struct copy *self, struct tensor from, struct reply *reply) {
    struct session *session = &self->session;
    if (!session_result(session, from, reply) ||
        !session_input(session, &from, byte_stream(), reply))
        return false;
    plan_add_copy(&session->plan, session->result.data, from.data, tensor_bytes(&from),
                  cudaMemcpyDeviceToDevice);
    return session_deliver(session, reply);
}

static bool build_result(struct session *session, struct tensor shape, struct reply *reply) {
    session->result = shape;
    return tensor_batch(&session->result, byte_stream(), &session->gpu, &session->batch_memory,
                        reply);
}

static bool plan_to_device(struct copy *self, struct tensor shape, struct reply *reply) {
    struct session *session = &self->session;
    return build_result(session, shape, reply) &&
           transfer_add_input(&session->plan, &session->result, &session->batch_memory, reply);
}

static bool plan_to_host(struct copy *self, struct tensor shape, struct reply *reply) {
    struct session *session = &self->session;
    if (!build_result(session, shape, reply))
        return false;
    self->last_on_host =
        transfer_add_output(&session->plan, &session->result, &session->batch_memory, reply);
    return self->last_on_host != NULL;
}

static const struct direction {
    const char *name;
    bool (*plan)(struct copy *self, struct tensor shape, struct reply *reply);
    int passes; /* through the memory or the link that is measured */
} directions[] = {
    {"device", plan_on_device, 2}, {"to_device", plan_to_device, 1}, {"to_host", plan_to_host, 1}};

static bool load_model(void *state, const struct probe_load *load, struct reply *reply) {
    struct copy *self = state;
    const cJSON *model = json_get(load->model, "copy");
    if (!model || load->tensor_parallel)
        return reply_unsupported(reply, "this backend runs unsharded copy models only");
    for (size_t i = 0; i < COUNT_OF(directions); i++)
        if (text_equal(json_text(model, "direction", "device"), directions[i].name))
            self->direction = &directions[i];
    if (!self->direction)
        return reply_failed(reply, "copy.direction must be device, to_device or to_host");
    return size_read(json_get(model, "bytes_per_item"), "copy.bytes_per_item", &self->item_bytes,
                     reply) &&
           session_open(&self->session, load, false, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct copy *self = state;
    struct tensor shape = {ELEMENT_INT8, batch, self->item_bytes, NULL};
    reply_number(reply, "bytes", (double)self->direction->passes * tensor_bytes(&shape));
    return session_clear(&self->session, reply) && self->direction->plan(self, shape, reply) &&
           session_finish(&self->session, reply);
}

/* A copy that stopped short would pass for a fast one. */
static bool check_last_byte(const struct copy *self, struct reply *reply) {
    const struct tensor *result = &self->session.result;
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
    .describe = session_describe,
    .load = load_model,
    .prepare = prepare,
    SESSION_SAMPLING,
    .after_run = after_run,
    .unload = session_close,
};
