#include "worker/probes/gpu/sampler.h"

#include "common/util/clock.h"

enum {
    WARM_BYTES = 2 << 20
};

static const double IDLE_S = 1, WARM_S = 0.2;
/* Recording two events costs some microseconds, which would show in a shorter sample than this. */
static const double SHORT_INFERENCE_MS = 0.5;

static bool size_flush(struct sampler *sampler, struct reply *reply) {
    int bytes = 0;
    if (!gpu_attribute(sampler->gpu, GPU_L2_BYTES, &bytes, reply))
        return false;
    sampler->flush_bytes = 2 * (size_t)bytes; /* the cache need not evict its oldest lines first */
    return bytes > 0 || reply_unsupported(reply, "flush_l2: this GPU reports no L2 cache");
}

bool sampler_open(struct sampler *sampler, const struct gpu *gpu, bool flush_l2,
                  bool (*launch)(void *state, struct reply *reply), struct reply *reply) {
    sampler->gpu = gpu;
    sampler->launch = launch;
    if (!gpu_check(gpu, gpu->EventCreate(&sampler->started), "creating an event", reply) ||
        !gpu_check(gpu, gpu->EventCreate(&sampler->ended), "creating an event", reply) ||
        (flush_l2 && !size_flush(sampler, reply)))
        return false;
    size_t bytes = sampler->flush_bytes > WARM_BYTES ? sampler->flush_bytes : WARM_BYTES;
    sampler->scratch = gpu_allocate(gpu, GPU_DEVICE, bytes, reply);
    return sampler->scratch != NULL;
}

void sampler_close(struct sampler *sampler) {
    gpu_free(sampler->gpu, GPU_DEVICE, sampler->scratch);
    if (sampler->ended)
        sampler->gpu->EventDestroy(sampler->ended);
    if (sampler->started)
        sampler->gpu->EventDestroy(sampler->started);
}

static bool write_scratch(const struct sampler *sampler, size_t bytes, struct reply *reply) {
    return gpu_fill(sampler->gpu, sampler->scratch, 0, bytes, reply) &&
           gpu_wait(sampler->gpu, reply);
}

/* The load is not the model, so that it is the same for all backends, and needs no other member. */
bool sampler_warm_clocks(struct sampler *sampler, struct reply *reply) {
    double start = clock_now();
    if (sampler->last_busy && start - sampler->last_busy <= IDLE_S)
        return true;
    while ((sampler->last_busy = clock_now()) < start + WARM_S)
        if (!write_scratch(sampler, WARM_BYTES, reply))
            return false;
    return true;
}

bool sampler_end_prepare(struct sampler *sampler, struct reply *reply) {
    sampler->repeats = false;
    return gpu_wait(sampler->gpu, reply) && sampler_warm_clocks(sampler, reply);
}

bool sampler_before_run(void *state, struct reply *reply) {
    return sampler_warm_clocks(state, reply);
}

bool sampler_before_sample(void *state, struct reply *reply) {
    const struct sampler *sampler = state;
    return !sampler->flush_bytes || write_scratch(sampler, sampler->flush_bytes, reply);
}

static bool record(const struct gpu *gpu, void *event, struct reply *reply) {
    return gpu_check(gpu, gpu->EventRecord(event, gpu->stream), "recording an event", reply);
}

static bool infer_between_events(struct sampler *sampler, struct reply *reply) {
    const struct gpu *gpu = sampler->gpu;
    return record(gpu, sampler->started, reply) && sampler->launch(sampler, reply) &&
           record(gpu, sampler->ended, reply) && gpu_wait(gpu, reply);
}

bool sampler_infer(void *state, struct reply *reply) {
    struct sampler *sampler = state;
    if (!sampler->repeats)
        return infer_between_events(sampler, reply);
    return sampler->launch(sampler, reply) && gpu_wait(sampler->gpu, reply);
}

/* Processes that run in step never repeat, because they could disagree on what is short. */
bool sampler_device_ms(void *state, double *ms, struct reply *reply) {
    struct sampler *sampler = state;
    const struct gpu *gpu = sampler->gpu;
    if (sampler->repeats &&
        !(sampler_before_sample(sampler, reply) && infer_between_events(sampler, reply)))
        return false;
    float elapsed = 0;
    int error = gpu->EventElapsedTime(&elapsed, sampler->started, sampler->ended);
    *ms = elapsed;
    sampler->repeats = *ms < SHORT_INFERENCE_MS && !sampler->in_step;
    return gpu_check(gpu, error, "reading the events", reply);
}

bool sampler_after_run(void *state, struct reply *reply) {
    struct sampler *sampler = state;
    const struct gpu *gpu = sampler->gpu;
    size_t available = 0, total = 0;
    sampler->last_busy = clock_now();
    if (!gpu_check(gpu, gpu->MemGetInfo(&available, &total), "reading the memory in use", reply))
        return false;
    reply_number(reply, "memory_bytes", (double)(total - available));
    return true;
}
