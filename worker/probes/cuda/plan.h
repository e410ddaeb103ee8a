/* One inference, as a list of steps that is built before the timing. It borrows the tensors. */
#ifndef BATCHSWEEP_CUDA_PLAN_H
#define BATCHSWEEP_CUDA_PLAN_H

#include "worker/probes/cuda/gang.h"
#include "worker/probes/cuda/matmul.h"

/* Start with the first three fields, which are borrowed. */
struct plan {
    const struct gpu *gpu;
    const struct blas *blas;
    struct gang *gang;
    VEC(struct step) steps;
    cudaGraphExec_t graph; /* NULL unless it was captured */
    double compile_s;      /* spent on trying algorithms and on capturing */
    bool rehearsed;
};

void plan_add_copy(struct plan *plan, void *to, const void *from, size_t bytes,
                   enum gpu_direction direction);
void plan_add_sum(struct plan *plan, const struct tensor *from, void *to);

/* Add the copies of a whole tensor from, or to, pinned host memory. A large tensor passes through a
 * bounded window, which the pool owns. An upload takes a tensor from tensor_batch and blanks it, so
 * the results are right only if the copies are. A download returns the host address of the tensor's
 * last byte, or NULL after a failure. */
bool plan_add_upload(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                     struct reply *reply);
const char *plan_add_download(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                              struct reply *reply);

/* Uses cuBLASLt if `tune` is set or cuBLAS lacks a feature. Tuning runs the product. */
bool plan_add_matmul(struct plan *plan, const struct matmul *matmul, bool tune,
                     struct reply *reply);

/* Adds the note `algorithms`: each cuBLASLt call's place in the heuristic's order. */
void plan_note_algorithms(const struct plan *plan, struct reply *reply);

/* Runs the steps and waits, unless it has already. Libraries load kernels and connect at first use.
 */
bool plan_rehearse(struct plan *plan, struct reply *reply);

/* Rehearses the steps, then records them as a graph, which later launches replay. */
bool plan_capture(struct plan *plan, struct reply *reply);

bool plan_launch(const struct plan *plan, struct reply *reply);

void plan_clear(struct plan *plan);

#endif
