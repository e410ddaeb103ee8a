#include "worker/probes/cuda/plan.h"

#include "common/util/clock.h"
#include "worker/probes/cuda/lt.h"

struct step {
    enum {
        STEP_COPY,
        STEP_SUM,
        STEP_BLAS,
        STEP_LT
    } kind;
    union {
        struct {
            void *to;
            const void *from;
            size_t bytes;
            enum cudaMemcpyKind kind;
        } copy;
        struct {
            struct tensor from;
            void *to;
        } sum;
        struct matmul blas;
        struct lt lt;
    };
};

void plan_add_copy(struct plan *plan, void *to, const void *from, size_t bytes,
                   enum cudaMemcpyKind kind) {
    vec_push(&plan->steps, (struct step){STEP_COPY, .copy = {to, from, bytes, kind}});
}

void plan_add_sum(struct plan *plan, const struct tensor *from, void *to) {
    vec_push(&plan->steps, (struct step){STEP_SUM, .sum = {*from, to}});
}

bool plan_add_matmul(struct plan *plan, const struct matmul *matmul, bool tune,
                     struct reply *reply) {
    bool needs_lt = tune || matmul->shared_b || matmul->accumulate || matmul->bias || matmul->relu;
    /* The inputs are still being built, which must not count against the first candidate. */
    bool ok = gpu_wait(plan->gpu, reply);
    double start = clock_now();
    for (size_t first = 0; ok && first < matmul->items;) {
        struct matmul piece = matmul_piece(matmul, first);
        struct step step = {needs_lt ? STEP_LT : STEP_BLAS, .blas = piece};
        if (needs_lt)
            ok = lt_make(&step.lt, &piece, tune, plan->gpu, reply);
        vec_push(&plan->steps, step);
        first += piece.items;
    }
    plan->compile_s += tune ? clock_now() - start : 0;
    return ok;
}

void plan_note_algorithms(const struct plan *plan, struct reply *reply) {
    struct text list = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct step *step = &plan->steps.at[i];
        if (step->kind == STEP_LT)
            text_addf(&list, "%s%d of %d", list.length ? ", " : "", step->lt.chosen + 1,
                      step->lt.offered);
    }
    if (list.length)
        reply_note(reply, "algorithms", cJSON_CreateString(list.data));
    free(list.data);
}

static bool launch_step(const struct plan *plan, const struct step *step, struct reply *reply) {
    switch (step->kind) {
    case STEP_COPY:
        return gpu_copy(plan->gpu, step->copy.to, step->copy.from, step->copy.bytes,
                        step->copy.kind, reply);
    case STEP_SUM:
        return gang_sum(plan->gang, &step->sum.from, step->sum.to, plan->gpu, reply);
    case STEP_BLAS:
        return matmul_launch(&step->blas, plan->gpu, reply);
    default:
        return lt_launch(&step->lt, plan->gpu, reply);
    }
}

bool plan_launch(const struct plan *plan, struct reply *reply) {
    if (plan->graph)
        return gpu_cuda_ok(cudaGraphLaunch(plan->graph, plan->gpu->stream), "replaying the graph",
                           reply);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (!launch_step(plan, &plan->steps.at[i], reply))
            return false;
    return true;
}

/* The mode is thread-local because NCCL's threads make calls that a capture would forbid. */
static bool record(const struct plan *plan, cudaGraph_t *graph, struct reply *reply) {
    cudaStream_t stream = plan->gpu->stream;
    if (!gpu_cuda_ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                     "starting a capture", reply))
        return false;
    bool launched = plan_launch(plan, reply);
    return gpu_cuda_ok(cudaStreamEndCapture(stream, graph), "capturing", reply) && launched;
}

/* The libraries load kernels and open links at first use, which a capture does not allow. */
bool plan_capture(struct plan *plan, struct reply *reply) {
    double start = clock_now();
    cudaGraph_t graph = NULL;
    bool ok = plan_launch(plan, reply) && gpu_wait(plan->gpu, reply) &&
              record(plan, &graph, reply) &&
              gpu_cuda_ok(cudaGraphInstantiateWithFlags(&plan->graph, graph, 0),
                          "instantiating the graph", reply) &&
              gpu_cuda_ok(cudaGraphUpload(plan->graph, plan->gpu->stream), "uploading the graph",
                          reply) &&
              gpu_wait(plan->gpu, reply);
    if (graph)
        cudaGraphDestroy(graph);
    plan->compile_s += clock_now() - start;
    return ok;
}

void plan_clear(struct plan *plan) {
    if (plan->graph)
        cudaGraphExecDestroy(plan->graph);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.at[i].kind == STEP_LT)
            lt_free(&plan->steps.at[i].lt);
    free(plan->steps.at);
    *plan = (struct plan){.gpu = plan->gpu, .gang = plan->gang};
}
