/* One batch's inputs and outputs, bound in a GPU's memory, so that an inference copies nothing
 * between host and device unless `transfers` asks for it. Strings stay on the host. */
#ifndef BATCHSWEEP_ONNX_BINDING_H
#define BATCHSWEEP_ONNX_BINDING_H

#include "worker/probes/gpu/gpu.h"
#include "worker/probes/onnx/outputs.h"

struct binding_buffer {
    void *device; /* an input's is owned; an output's is ONNX Runtime's */
    void *pinned; /* NULL without transfers */
    size_t bytes;
};

/* Start from {0}, and close it after a failure too. */
struct binding {
    struct model *model; /* both borrowed */
    const struct gpu *gpu;
    OrtMemoryInfo *on_device, *on_host;
    OrtRunOptions *run_options;
    char *staging; /* pinned */
    OrtIoBinding *io;
    VEC(struct binding_buffer) inputs, outputs;
};

bool binding_open(struct binding *binding, struct model *model, const struct gpu *gpu,
                  struct reply *reply);
void binding_close(struct binding *binding);

/* Builds the inputs of the model's current batch. Needs no session. */
bool binding_build_inputs(struct binding *binding, struct reply *reply);

/* Binds them, and runs once so that ONNX Runtime allocates the outputs, which later runs reuse. */
bool binding_bind(struct binding *binding, struct reply *reply);

/* Must come before the session closes. */
void binding_release(struct binding *binding);

/* Queues one inference, with its transfers. */
bool binding_run(struct binding *binding, struct reply *reply);

/* Fills the bound inputs anew, runs, and waits. No tensor moves, as a CUDA graph requires. */
bool binding_run_in_place(struct binding *binding, struct reply *reply);

/* Copies elements of the outputs from the GPU; its backend is a struct binding. */
outputs_reader binding_read;

#endif
