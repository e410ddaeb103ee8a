/* The `copy` model on a CPU: the memory bandwidth that the worker's cores get. */
#include <stdlib.h>

#include "worker/probes/cpu/backends.h"
#include "worker/probes/cpu/parallel.h"
#include "worker/probes/kit/size.h"

struct copy {
    int threads;
    size_t item_bytes, bytes;
    char *from, *to;
};

static bool describe(const struct probe_backend *backend, struct reply *reply) {
    (void)backend, (void)reply;
    return true;
}

/* Each thread touches its own part first, which places those pages near it. */
static void touch_part(void *state, size_t first, size_t end) {
    const struct copy *copy = state;
    if (first == end)
        return;
    memset(copy->from + first, 1, end - first);
    memset(copy->to + first, 2, end - first);
}

static void copy_part(void *state, size_t first, size_t end) {
    const struct copy *copy = state;
    memcpy(copy->to + first, copy->from + first, end - first);
}

static bool start(void *state, const struct probe_load *load, struct reply *reply) {
    (void)reply;
    struct copy *copy = state;
    openblas_start_threads(1);
    copy->threads = parallel_threads(load->threads);
    parallel_for(copy->threads, 0, touch_part, copy); /* starts the threads */
    return true;
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    struct copy *copy = state;
    const cJSON *model = json_get(load->model, "copy");
    if (!model || !text_equal(json_text(model, "direction", "device"), "device"))
        return reply_unsupported(reply, "memcpy runs copy models of direction \"device\" only");
    return size_read(json_get(model, "bytes_per_item"), "copy.bytes_per_item", &copy->item_bytes,
                     reply);
}

static void unload(void *state) {
    struct copy *copy = state;
    free(copy->from);
    free(copy->to);
    copy->from = copy->to = NULL;
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct copy *copy = state;
    unload(copy);
    copy->bytes = size_times(batch, copy->item_bytes);
    if (!(copy->from = size_allocate(copy->bytes, reply)) ||
        !(copy->to = size_allocate(copy->bytes, reply)))
        return false;
    parallel_for(copy->threads, copy->bytes, touch_part, copy);
    reply_number(reply, "bytes", 2.0 * copy->bytes);
    return true;
}

static bool infer(void *state, struct reply *reply) {
    (void)reply;
    struct copy *copy = state;
    parallel_for(copy->threads, copy->bytes, copy_part, copy);
    return true;
}

const struct probe_backend memcpy_backend = {
    .name = "memcpy",
    .state_size = sizeof(struct copy),
    .describe = describe,
    .start = start,
    .load = load,
    .prepare = prepare,
    .infer = infer,
    .unload = unload,
};
