/* The state that all of this probe's backends share, and their callbacks. A
 * backend's state begins with its session. It may add steps to the plan and allocate from the
 * pools; only session.c sets the fields. */
#ifndef BATCHSWEEP_CUDA_SESSION_H
#define BATCHSWEEP_CUDA_SESSION_H

#include "worker/probes/cuda/plan.h"
#include "worker/probes/gpu/sampler.h"

struct session {
    struct sampler sampler;
    const struct probe_load *load;
    struct gpu gpu;
    struct blas blas;
    struct gang gang;
    struct pool model_memory, batch_memory;
    struct plan plan;
    struct tensor result; /* what `output` reads */
    bool replay;
};

enum session_flag {
    SESSION_JOIN_GANG = 1,
    SESSION_REPLAY = 2 /* capture the plan as a CUDA graph */
};

bool session_open(struct session *session, const struct probe_load *load, unsigned flags,
                  struct reply *reply);

/* A backend's `prepare` adds its tensors and steps between these two. */
bool session_begin_batch(struct session *session, struct reply *reply);
bool session_end_batch(struct session *session, struct reply *reply);

/* Build this batch's tensors. With `transfers`, the first and the last also plan the copies. */
bool session_input(struct session *session, struct tensor *tensor, struct stream stream,
                   struct reply *reply);
bool session_result(struct session *session, struct tensor shape, struct reply *reply);
bool session_download_result(struct session *session, struct reply *reply);

/* Callbacks for a probe_backend. */
bool session_gang_id(void *state, struct reply *reply);
bool session_before_run(void *state, struct reply *reply);
bool session_after_run(void *state, struct reply *reply);
bool session_output(void *state, size_t position, struct output *output, struct reply *reply);
void session_close(void *state);

#define SESSION_SAMPLING .before_run = session_before_run, SAMPLER_CALLBACKS

#endif
