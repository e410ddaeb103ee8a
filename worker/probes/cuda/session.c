#include "worker/probes/cuda/session.h"

#include "common/util/clock.h"

/* Recording two events costs some microseconds, which would show in a shorter sample than this. */
static const double SHORT_INFERENCE_MS = 0.5;

bool session_gang_id(void *state, struct reply *reply) {
    struct session *session = state;
    return gang_make_id(&session->gang, reply);
}

bool session_open(struct session *session, const struct probe_load *load, unsigned flags,
                  struct reply *reply) {
    struct gpu *gpu = &session->gpu;
    session->load = load;
    session->replay = flags & SESSION_REPLAY;
    session->model_memory = session->batch_memory = (struct pool){.gpu = gpu};
    session->plan = (struct plan){.gpu = gpu, .blas = &session->blas, .gang = &session->gang};
    unsetenv("NVIDIA_TF32_OVERRIDE"); /* it would override the dtype */
    return gpu_find(gpu, load->device_id, reply) && gpu_select(gpu, reply) &&
           gpu_create_stream(gpu, true, reply) && blas_open(&session->blas, gpu, reply) &&
           gpu_create_events(gpu, reply) &&
           (!(flags & SESSION_JOIN_GANG) ||
            gang_join(&session->gang, load, gpu, &session->model_memory, reply)) &&
           (!load->flush_l2 || gpu_enable_l2_flush(gpu, reply));
}

void session_close(void *state) {
    struct session *session = state;
    plan_clear(&session->plan);
    gang_leave(&session->gang);
    pool_free(&session->batch_memory);
    pool_free(&session->model_memory);
    blas_close(&session->blas);
    gpu_close(&session->gpu);
}

/* The clocks are raised first, so that algorithms are tuned at the same speed as the samples. */
bool session_begin_batch(struct session *session, struct reply *reply) {
    plan_clear(&session->plan);
    pool_free(&session->batch_memory);
    session->repeat_for_events = false;
    return !gpu_was_idle(&session->gpu, clock_now()) || matmul_warm_clocks(&session->blas, reply);
}

bool session_input(struct session *session, struct tensor *tensor, struct stream stream,
                   struct reply *reply) {
    return tensor_batch(tensor, stream, &session->batch_memory, reply) &&
           (!session->load->transfers ||
            plan_add_upload(&session->plan, tensor, &session->batch_memory, reply));
}

bool session_result(struct session *session, struct tensor shape, struct reply *reply) {
    session->result = shape;
    return tensor_blank(&session->result, &session->batch_memory, reply);
}

bool session_download_result(struct session *session, struct reply *reply) {
    return !session->load->transfers ||
           plan_add_download(&session->plan, &session->result, &session->batch_memory, reply);
}

/* A gang captures at its first run: `prepare` must not wait for a member that ran out of memory. */
bool session_end_batch(struct session *session, struct reply *reply) {
    if ((session->replay && !session->gang.communicator && !plan_capture(&session->plan, reply)) ||
        !gpu_wait(&session->gpu, reply))
        return false;
    if (session->plan.compile_s > 0)
        reply_number(reply, "compile_ms", session->plan.compile_s * 1e3);
    gpu_mark_busy(&session->gpu);
    return true;
}

bool session_before_run(void *state, struct reply *reply) {
    struct session *session = state;
    if (!session->gang.communicator)
        return true;
    return (!session->replay || session->plan.graph || plan_capture(&session->plan, reply)) &&
           plan_rehearse(&session->plan, reply) && gang_barrier(&session->gang, reply);
}

bool session_before_sample(void *state, struct reply *reply) {
    const struct session *session = state;
    return gpu_flush_l2(&session->gpu, reply);
}

static bool infer_between_events(const struct session *session, struct reply *reply) {
    return gpu_start_timer(&session->gpu, reply) && plan_launch(&session->plan, reply) &&
           gpu_stop_timer(&session->gpu, reply);
}

bool session_infer(void *state, struct reply *reply) {
    const struct session *session = state;
    if (!session->repeat_for_events)
        return infer_between_events(session, reply);
    return plan_launch(&session->plan, reply) && gpu_wait(&session->gpu, reply);
}

/* A short inference is repeated between the events, outside the timing. A gang never repeats: its
 * members must make the same calls, and could disagree on what is short. */
bool session_device_ms(void *state, double *ms, struct reply *reply) {
    struct session *session = state;
    if (session->repeat_for_events &&
        !(session_before_sample(session, reply) && infer_between_events(session, reply)))
        return false;
    if (!gpu_read_timer(&session->gpu, ms, reply))
        return false;
    session->repeat_for_events = *ms < SHORT_INFERENCE_MS && !session->gang.communicator;
    return true;
}

bool session_after_run(void *state, struct reply *reply) {
    struct session *session = state;
    if (session->gang.communicator && session->load->gang_size > 1)
        gang_note_transport(&session->gang, reply);
    return gpu_after_run(&session->gpu, reply);
}

bool session_output(void *state, size_t position, struct output *output, struct reply *reply) {
    const struct session *session = state;
    return tensor_output(&session->result, position, output, &session->gpu, reply);
}
