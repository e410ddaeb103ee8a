#include "worker/probes/cuda/session.h"

#include "common/util/clock.h"
#include "worker/probes/cuda/transfer.h"
#include "worker/probes/cuda/wake.h"

/* Recording two events costs some microseconds, which would show in a shorter sample than this. */
static const double SHORT_INFERENCE_MS = 0.5;
/* After so long without work, the clocks may have dropped. */
static const double IDLE_S = 2;

bool session_describe(const struct probe_backend *backend, struct reply *reply) {
    (void)backend;
    gpu_describe(reply);
    return true;
}

bool session_gang_id(void *state, struct reply *reply) {
    struct session *session = state;
    return gang_make_id(&session->gang, reply);
}

/* Twice the cache's size, since it need not evict in order. */
static bool allocate_l2_filler(struct session *session, struct reply *reply) {
    int bytes = 0;
    if (!gpu_attribute(&session->gpu, cudaDevAttrL2CacheSize, &bytes, reply))
        return false;
    if (bytes <= 0)
        return reply_unsupported(reply, "flush_l2: this GPU reports no L2 cache");
    session->l2_filler_bytes = 2 * (size_t)bytes;
    session->l2_filler = pool_device(&session->model_memory, session->l2_filler_bytes, reply);
    return session->l2_filler != NULL;
}

bool session_open(struct session *session, const struct probe_load *load, bool join,
                  struct reply *reply) {
    session->load = load;
    session->plan = (struct plan){.gpu = &session->gpu, .gang = &session->gang};
    session->last_busy = clock_now() - IDLE_S;
    return gpu_open(&session->gpu, load->device_id, reply) &&
           gpu_cuda_ok(cudaEventCreate(&session->started), "creating an event", reply) &&
           gpu_cuda_ok(cudaEventCreate(&session->ended), "creating an event", reply) &&
           (!join ||
            gang_join(&session->gang, load, &session->gpu, &session->model_memory, reply)) &&
           (!load->flush_l2 || allocate_l2_filler(session, reply));
}

void session_close(void *state) {
    struct session *session = state;
    plan_clear(&session->plan);
    gang_leave(&session->gang);
    pool_free(&session->batch_memory);
    pool_free(&session->model_memory);
    if (session->started)
        cudaEventDestroy(session->started);
    if (session->ended)
        cudaEventDestroy(session->ended);
    gpu_close(&session->gpu);
}

/* The GPU is woken first, so that algorithms are tried at the clocks that the samples will have. */
bool session_clear(struct session *session, struct reply *reply) {
    plan_clear(&session->plan);
    pool_free(&session->batch_memory);
    session->events_apart = false;
    return clock_now() - session->last_busy < IDLE_S || wake_gpu(&session->gpu, reply);
}

bool session_input(struct session *session, struct tensor *tensor, struct stream stream,
                   struct reply *reply) {
    return tensor_batch(tensor, stream, &session->gpu, &session->batch_memory, reply) &&
           (!session->load->transfers ||
            transfer_add_input(&session->plan, tensor, &session->batch_memory, reply));
}

bool session_result(struct session *session, struct tensor shape, struct reply *reply) {
    session->result = shape;
    return tensor_blank(&session->result, &session->gpu, &session->batch_memory, reply);
}

bool session_deliver(struct session *session, struct reply *reply) {
    return !session->load->transfers ||
           transfer_add_output(&session->plan, &session->result, &session->batch_memory, reply);
}

/* A gang captures at its first run: `prepare` must not wait for a member that ran out of memory. */
bool session_finish(struct session *session, struct reply *reply) {
    if ((session->replay && !session->gang.communicator && !plan_capture(&session->plan, reply)) ||
        !gpu_wait(&session->gpu, reply))
        return false;
    if (session->plan.compile_s > 0)
        reply_number(reply, "compile_ms", session->plan.compile_s * 1e3);
    session->last_busy = clock_now();
    return true;
}

bool session_before_run(void *state, struct reply *reply) {
    struct session *session = state;
    if (!session->gang.communicator)
        return true;
    return (!session->replay || session->plan.graph || plan_capture(&session->plan, reply)) &&
           gang_align(&session->gang, &session->gpu, reply);
}

bool session_before_sample(void *state, struct reply *reply) {
    const struct session *session = state;
    return !session->l2_filler ||
           (gpu_fill(&session->gpu, session->l2_filler, 0, session->l2_filler_bytes, reply) &&
            gpu_wait(&session->gpu, reply));
}

static bool mark(const struct session *session, cudaEvent_t event, struct reply *reply) {
    return gpu_cuda_ok(cudaEventRecord(event, session->gpu.stream), "recording an event", reply);
}

static bool infer_between_events(const struct session *session, struct reply *reply) {
    return mark(session, session->started, reply) && plan_launch(&session->plan, reply) &&
           mark(session, session->ended, reply) && gpu_wait(&session->gpu, reply);
}

bool session_infer(void *state, struct reply *reply) {
    const struct session *session = state;
    if (!session->events_apart)
        return infer_between_events(session, reply);
    return plan_launch(&session->plan, reply) && gpu_wait(&session->gpu, reply);
}

/* A short inference is repeated for the events, outside the timing. Members of a gang could
 * disagree on what is short, and must all make the same calls, so they never do. */
bool session_device_ms(void *state, double *ms, struct reply *reply) {
    struct session *session = state;
    float elapsed = 0;
    if (session->events_apart &&
        !(session_before_sample(session, reply) && infer_between_events(session, reply)))
        return false;
    if (!gpu_cuda_ok(cudaEventElapsedTime(&elapsed, session->started, session->ended),
                     "reading the events", reply))
        return false;
    *ms = elapsed;
    session->events_apart = elapsed < SHORT_INFERENCE_MS && !session->gang.communicator;
    return true;
}

bool session_after_run(void *state, struct reply *reply) {
    struct session *session = state;
    size_t spare = 0, total = 0;
    if (session->gang.communicator && session->load->gang_size > 1)
        gang_note_transport(&session->gang, reply);
    if (!gpu_cuda_ok(cudaMemGetInfo(&spare, &total), "reading the memory in use", reply))
        return false;
    reply_number(reply, "memory_bytes", (double)(total - spare));
    session->last_busy = clock_now();
    return true;
}

bool session_output(void *state, size_t position, struct output *output, struct reply *reply) {
    const struct session *session = state;
    return tensor_output(&session->result, position, output, &session->gpu, reply);
}
