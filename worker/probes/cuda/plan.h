/* One inference, as a list of steps that is worked out before the timing. The plan borrows the
 * memory that its steps name. */
#ifndef BATCHSWEEP_CUDA_PLAN_H
#define BATCHSWEEP_CUDA_PLAN_H

#include "worker/probes/cuda/gang.h"
#include "worker/probes/cuda/matmul.h"

/* Start from {.gpu = ..., .gang = ...}. */
struct plan {
    const struct gpu *gpu;
    struct gang *gang;
    VEC(struct step) steps;
    cudaGraphExec_t graph; /* NULL unless it was captured */
    double compile_s;      /* spent on trying algorithms and on capturing */
};

void plan_add_copy(struct plan *plan, void *to, const void *from, size_t bytes,
                   enum cudaMemcpyKind kind);
void plan_add_sum(struct plan *plan, const struct tensor *from, void *to);

/* Goes through cuBLASLt where it is to be tuned or cuBLAS cannot do it. Tuning runs it. */
bool plan_add_matmul(struct plan *plan, const struct matmul *matmul, bool tune,
                     struct reply *reply);

/* Adds the note `algorithms`: each cuBLASLt call's place in the heuristic's order. */
void plan_note_algorithms(const struct plan *plan, struct reply *reply);

/* Runs the steps once, then records them as a graph, which later launches replay. */
bool plan_capture(struct plan *plan, struct reply *reply);

bool plan_launch(const struct plan *plan, struct reply *reply);

/* Leaves it empty. */
void plan_clear(struct plan *plan);

#endif
