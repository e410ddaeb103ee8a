/* The one way in which C probes take a sample on a GPU. The Python probe's point.py does the same,
 * and docs/gpus.md describes it under "How a GPU is timed". */
#ifndef BATCHSWEEP_GPU_SAMPLER_H
#define BATCHSWEEP_GPU_SAMPLER_H

#include "worker/probes/gpu/gpu.h"

/* A backend's state begins with its sampler. Start from {0}, and close it after a failure too. */
struct sampler {
    const struct gpu *gpu;
    bool (*launch)(void *state, struct reply *reply); /* queues one inference */
    bool in_step; /* set it where other processes must make the same inferences, as in a gang */
    bool repeats; /* device time comes from a second, untimed inference */
    void *started, *ended; /* events */
    void *scratch;
    size_t flush_bytes; /* 0 without flush_l2 */
    double last_busy;   /* 0 before any work */
};

bool sampler_open(struct sampler *sampler, const struct gpu *gpu, bool flush_l2,
                  bool (*launch)(void *state, struct reply *reply), struct reply *reply);
void sampler_close(struct sampler *sampler);

/* Keeps the GPU busy for a moment, if it has been idle long enough to lower its clocks. */
bool sampler_warm_clocks(struct sampler *sampler, struct reply *reply);

/* The last step of `prepare`. Returns with the GPU idle and its clocks up. */
bool sampler_end_prepare(struct sampler *sampler, struct reply *reply);

/* Callbacks for a probe_backend. The last reports the memory in use. */
bool sampler_before_run(void *state, struct reply *reply);
bool sampler_before_sample(void *state, struct reply *reply);
bool sampler_infer(void *state, struct reply *reply);
bool sampler_device_ms(void *state, double *ms, struct reply *reply);
bool sampler_after_run(void *state, struct reply *reply);

#define SAMPLER_CALLBACKS                                                                          \
    .before_sample = sampler_before_sample, .infer = sampler_infer, .device_ms = sampler_device_ms

#endif
