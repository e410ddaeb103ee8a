/* The backend nccl: an out-of-place sum over the gang, with different values on each member. */
#include <math.h>

#include "worker/probes/cuda/backends.h"
#include "worker/probes/cuda/session.h"

/* A large message is validated only in this many windows, spread evenly over it. */
enum {
    WINDOWS = 64,
    WINDOW_ELEMENTS = 4096
};

struct allreduce {
    struct session session;
    enum element element;
    size_t item_bytes;
    struct stream *streams; /* one for each member */
    bool validated;         /* for this batch */
};

static bool describe(const struct probe_backend *backend, struct reply *reply) {
    return blas_describe(backend, reply) && nccl_describe(reply);
}

static bool load_model(void *state, const struct probe_load *load, struct reply *reply) {
    struct allreduce *self = state;
    const cJSON *model = json_get(load->model, "allreduce");
    const char *dtype = json_text(load->model, "dtype", "fp32");
    if (!model)
        return reply_unsupported(reply, "this backend runs allreduce models only");
    if (!element_parse(dtype, &self->element) || !element_is_real(self->element) ||
        self->element == ELEMENT_TF32)
        return reply_unsupported(reply, "allreduce has no dtype %s", dtype);
    if (!size_read(json_get(model, "bytes_per_item"), "allreduce.bytes_per_item", &self->item_bytes,
                   reply))
        return false;
    if (self->item_bytes % element_size(self->element))
        return reply_failed(reply, "allreduce.bytes_per_item must be a multiple of %zu for %s",
                            element_size(self->element), dtype);
    reply_text(reply, "dtype", dtype);
    self->streams = memory_new(load->gang_size, sizeof *self->streams);
    for (int member = 0; member < load->gang_size; member++) {
        char *name = text_format("member%d", member);
        self->streams[member] = generator_stream(name);
        free(name);
    }
    return session_open(&self->session, load, SESSION_JOIN_GANG, reply);
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct allreduce *self = state;
    struct session *session = &self->session;
    struct tensor own = {self->element, batch, self->item_bytes / element_size(self->element),
                         NULL};
    self->validated = false;
    if (!session_begin_batch(session, reply) || !session_result(session, own, reply) ||
        !session_input(session, &own, self->streams[session->load->gang_index], reply))
        return false;
    plan_add_sum(&session->plan, &own, session->result.data);
    reply_number(reply, "bytes", (double)tensor_bytes(&own));
    return session_download_result(session, reply) && session_end_batch(session, reply);
}

/* The index in the members' streams of one element of the message. */
static uint64_t index_of(const struct tensor *message, size_t element) {
    size_t item = item_order_at(NULL, element / message->width, message->items, GENERATOR_ITEMS);
    return item * message->width + element % message->width;
}

static double exact_sum(const struct allreduce *self, uint64_t index) {
    double sum = 0;
    for (int member = 0; member < self->session.load->gang_size; member++)
        sum += generator_real(self->streams[member], index);
    return sum;
}

/* The values are multiples of 1/128 in [-1, 1), so small gangs' sums are exact. In larger ones each
 * term adds at most half a unit in the last place, and those errors mostly cancel. */
static double rounding_allowed(const struct allreduce *self) {
    double members = self->session.load->gang_size;
    int bits = self->element == ELEMENT_BF16 ? 8 : self->element == ELEMENT_FP16 ? 11 : 24;
    return members * 128 <= ldexp(1, bits) ? 0 : ldexp(4 * members, -bits);
}

static bool validate(const struct allreduce *self, struct reply *reply) {
    const struct tensor *sums = &self->session.result;
    size_t total = sums->items * sums->width, count = size_min(total, WINDOW_ELEMENTS);
    size_t windows = size_min((total + count - 1) / count, WINDOWS);
    double values[WINDOW_ELEMENTS], allowed = rounding_allowed(self);
    for (size_t window = 0; window < windows; window++) {
        size_t first = window ? (total - count) * window / (windows - 1) : 0;
        if (!tensor_read(sums, first, count, values, &self->session.gpu, reply))
            return false;
        for (size_t i = 0; i < count; i++) {
            double found = element_get(self->element, values, i);
            double expected = exact_sum(self, index_of(sums, first + i));
            if (!(fabs(found - expected) <= allowed))
                return reply_failed(reply,
                                    "the sums are wrong: element %zu is %g, and should be %g",
                                    first + i, found, expected);
        }
    }
    return true;
}

static bool after_run(void *state, struct reply *reply) {
    struct allreduce *self = state;
    self->validated = self->validated || validate(self, reply);
    return self->validated && session_after_run(state, reply);
}

static void unload(void *state) {
    struct allreduce *self = state;
    session_close(&self->session);
    free(self->streams);
}

const struct probe_backend allreduce_backend = {
    .name = "nccl",
    .state_size = sizeof(struct allreduce),
    .describe = describe,
    .gang_id = session_gang_id,
    .load = load_model,
    .prepare = prepare,
    SESSION_SAMPLING,
    .after_run = after_run,
    .output = session_output,
    .unload = unload,
};
