/* The protocol loop that C probes share. A probe is a list of backends and a call of probe_main. */
#ifndef BATCHSWEEP_KIT_PROBE_H
#define BATCHSWEEP_KIT_PROBE_H

#include "worker/probes/kit/item_order.h"
#include "worker/probes/kit/output.h"
#include "worker/probes/kit/reply.h"

/* The `load` request. It and its pointers stay valid until the backend is unloaded. */
struct probe_load {
    const struct probe_backend *backend;
    const cJSON *model;
    const cJSON *options;     /* the model's; may be NULL */
    bool transfers, flush_l2; /* from the options */
    bool tensor_parallel;     /* the model says `parallel: tensor`, in a gang of more than one */
    const char *device_id, *device_class, *cache_dir, *conversions_dir, *run_id;
    int threads;
    int gang_size, gang_index;
    const char *gang_id; /* NULL if there is none */
};

/* A callback that returns false puts the reason in the reply. `state` is state_size zeroed bytes,
 * which the loop owns. `describe`, `load`, `prepare` and `infer` are required, unless `describe`
 * always fails. */
struct probe_backend {
    const char *name;
    const void *variant; /* tells apart backends that share callbacks */
    size_t state_size;

    /* Adds the versions, or fails with the reason why the backend is not installed. Needs no GPU.
     * It answers --describe, and is the first step of `load`. A failure may set the reply's
     * `install` to the command that mends it. `inspect` follows it for --describe only, and is for
     * libraries that `load` must prepare for before it loads them. */
    bool (*describe)(const struct probe_backend *backend, struct reply *reply);
    bool (*inspect)(const struct probe_backend *backend, struct reply *reply);

    /* Sets the reply's `id`. Comes before `start`. */
    bool (*gang_id)(void *state, struct reply *reply);

    /* The memory limit is set between these two, since some libraries cannot start under it. */
    bool (*start)(void *state, const struct probe_load *load, struct reply *reply);
    bool (*load)(void *state, const struct probe_load *load, struct reply *reply);

    /* Frees the previous batch's buffers, builds this one's, and waits until the device is idle. */
    bool (*prepare)(void *state, size_t batch, struct reply *reply);

    /* A `run` is before_run, then for each sample before_sample, infer and device_ms, then
     * after_run. Only `infer` is timed: it returns when the device is idle again. */
    bool (*before_run)(void *state, struct reply *reply);
    bool (*before_sample)(void *state, struct reply *reply);
    bool (*infer)(void *state, struct reply *reply);
    bool (*device_ms)(void *state, double *ms, struct reply *reply);
    bool (*after_run)(void *state, struct reply *reply);

    /* Gives the last inference's values for the item at this position in the batch. */
    bool (*output)(void *state, size_t position, struct output *output, struct reply *reply);

    /* For a backend that knows the right result: checks a generated item's output. It follows each
     * batch size's first run, for the first, middle and last row, and needs no inference. */
    bool (*check)(void *state, size_t item, const struct output *found, struct reply *reply);

    /* For the others, the requests `infer` and `values`; `load` must then set `check_items`. The
     * first refills the inputs, runs the model and sets `shapes`. The second reads the elements of
     * one of those outputs: it checks the indices, and replaces each by its value. */
    bool (*infer_items)(void *state, const struct item_order *order, struct reply *reply);
    bool (*values)(void *state, size_t output, double *indices, size_t count, struct reply *reply);

    /* Called at the end of input, even after a failure, so the state may be incomplete. */
    void (*unload)(void *state);
};

/* Answers --describe, or serves the worker until the end of input. The list ends in NULL. Returns
 * the exit status. */
int probe_main(int argc, char **argv, const struct probe_backend *const *backends);

#endif
