/* What all of this probe's backends share: the GPU, the gang, the plan, and how a sample is taken.
 * A backend's state begins with a session, so the callbacks here serve them all. */
#ifndef BATCHSWEEP_CUDA_SESSION_H
#define BATCHSWEEP_CUDA_SESSION_H

#include "worker/probes/cuda/plan.h"

struct session {
    const struct probe_load *load;
    struct gpu gpu;
    struct gang gang;
    struct pool model_memory, batch_memory;
    struct plan plan;
    struct tensor result; /* what `output` reads */
    bool replay;          /* the plan is to be captured as a graph */

    cudaEvent_t started, ended;
    bool events_apart; /* they are kept out of the timed inference */
    void *l2_filler;
    size_t l2_filler_bytes;
    double last_busy;
};

/* Opens the GPU and, if asked, joins the gang. */
bool session_open(struct session *session, const struct probe_load *load, bool join,
                  struct reply *reply);

/* A `prepare` is session_clear, the backend's tensors and steps, and session_finish. */
bool session_clear(struct session *session, struct reply *reply);
bool session_finish(struct session *session, struct reply *reply);

/* Builds an input or the result for this batch. With `transfers` their steps are added: an input's
 * at once, and the result's by session_deliver. */
bool session_input(struct session *session, struct tensor *tensor, struct stream stream,
                   struct reply *reply);
bool session_result(struct session *session, struct tensor shape, struct reply *reply);
bool session_deliver(struct session *session, struct reply *reply);

/* Callbacks for a probe_backend. */
bool session_describe(const struct probe_backend *backend, struct reply *reply);
bool session_gang_id(void *state, struct reply *reply);
bool session_before_run(void *state, struct reply *reply);
bool session_before_sample(void *state, struct reply *reply);
bool session_infer(void *state, struct reply *reply);
bool session_device_ms(void *state, double *ms, struct reply *reply);
bool session_after_run(void *state, struct reply *reply);
bool session_output(void *state, size_t position, struct output *output, struct reply *reply);
void session_close(void *state);

#define SESSION_SAMPLING                                                                           \
    .before_run = session_before_run, .before_sample = session_before_sample,                      \
    .infer = session_infer, .device_ms = session_device_ms

#endif
