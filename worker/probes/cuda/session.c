#include "worker/probes/cuda/session.h"

static bool launch(void *state, struct reply *reply) {
    return plan_launch(&((struct session *)state)->plan, reply);
}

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
    session->sampler.in_step = flags & SESSION_JOIN_GANG;
    unsetenv("NVIDIA_TF32_OVERRIDE"); /* it would override the dtype */
    return gpu_find(gpu, load->device_id, reply) && gpu_select(gpu, reply) &&
           gpu_create_stream(gpu, true, reply) && blas_open(&session->blas, gpu, reply) &&
           sampler_open(&session->sampler, gpu, load->flush_l2, launch, reply) &&
           (!(flags & SESSION_JOIN_GANG) ||
            gang_join(&session->gang, load, gpu, &session->model_memory, reply));
}

void session_close(void *state) {
    struct session *session = state;
    plan_clear(&session->plan);
    gang_leave(&session->gang);
    pool_free(&session->batch_memory);
    pool_free(&session->model_memory);
    blas_close(&session->blas);
    sampler_close(&session->sampler);
    gpu_close(&session->gpu);
}

/* The clocks are raised first, so that algorithms are tuned at the same speed as the samples. */
bool session_begin_batch(struct session *session, struct reply *reply) {
    plan_clear(&session->plan);
    pool_free(&session->batch_memory);
    return sampler_warm_clocks(&session->sampler, reply);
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
    if (session->replay && !session->gang.communicator && !plan_capture(&session->plan, reply))
        return false;
    if (session->plan.compile_s > 0)
        reply_number(reply, "compile_ms", session->plan.compile_s * 1e3);
    return sampler_end_prepare(&session->sampler, reply);
}

bool session_before_run(void *state, struct reply *reply) {
    struct session *session = state;
    if (!sampler_before_run(state, reply))
        return false;
    return !session->gang.communicator ||
           ((!session->replay || session->plan.graph || plan_capture(&session->plan, reply)) &&
            plan_rehearse(&session->plan, reply) && gang_barrier(&session->gang, reply));
}

bool session_after_run(void *state, struct reply *reply) {
    struct session *session = state;
    if (session->gang.communicator && session->load->gang_size > 1)
        gang_note_transport(&session->gang, reply);
    return sampler_after_run(state, reply);
}

bool session_output(void *state, size_t position, struct output *output, struct reply *reply) {
    const struct session *session = state;
    return tensor_output(&session->result, position, output, &session->gpu, reply);
}
