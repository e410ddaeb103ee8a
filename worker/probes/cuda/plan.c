#include "worker/probes/cuda/plan.h"

#include "common/util/clock.h"
#include "worker/probes/cuda/lt.h"

/* Large enough to hide the cost of starting a copy, and to overflow any CPU's cache. */
static const size_t WINDOW_BYTES = (size_t)512 << 20;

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
            enum gpu_direction direction;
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
                   enum gpu_direction direction) {
    vec_push(&plan->steps, (struct step){STEP_COPY, .copy = {to, from, bytes, direction}});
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
            ok = lt_make(&step.lt, &piece, tune, plan->blas, reply);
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
            text_add_item(&list, ", ", "%d of %d", step->lt.chosen + 1, step->lt.offered);
    }
    if (list.length)
        reply_note(reply, "algorithms", cJSON_CreateString(list.data));
    free(list.data);
}

static bool launch_step(const struct plan *plan, const struct step *step, struct reply *reply) {
    switch (step->kind) {
    case STEP_COPY:
        return gpu_copy(plan->gpu, step->copy.to, step->copy.from, step->copy.bytes,
                        step->copy.direction, reply);
    case STEP_SUM:
        return gang_sum(plan->gang, &step->sum.from, step->sum.to, reply);
    case STEP_BLAS:
        return matmul_launch(&step->blas, plan->blas, reply);
    default:
        return lt_launch(&step->lt, plan->blas, reply);
    }
}

bool plan_launch(const struct plan *plan, struct reply *reply) {
    if (plan->graph)
        return gpu_check(plan->gpu, cudaGraphLaunch(plan->graph, plan->gpu->stream),
                         "replaying the graph", reply);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (!launch_step(plan, &plan->steps.at[i], reply))
            return false;
    return true;
}

/* The mode is thread-local because NCCL's threads make calls that a capture would forbid. */
static bool record(const struct plan *plan, cudaGraph_t *graph, struct reply *reply) {
    cudaStream_t stream = plan->gpu->stream;
    if (!gpu_check(plan->gpu, cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                   "starting a capture", reply))
        return false;
    bool launched = plan_launch(plan, reply);
    return gpu_check(plan->gpu, cudaStreamEndCapture(stream, graph), "capturing", reply) &&
           launched;
}

bool plan_rehearse(struct plan *plan, struct reply *reply) {
    plan->rehearsed = plan->rehearsed || (plan_launch(plan, reply) && gpu_wait(plan->gpu, reply));
    return plan->rehearsed;
}

/* A capture forbids loading kernels and connecting, so the rehearsal comes first. */
bool plan_capture(struct plan *plan, struct reply *reply) {
    double start = clock_now();
    cudaGraph_t graph = NULL;
    bool ok = plan_rehearse(plan, reply) && record(plan, &graph, reply) &&
              gpu_check(plan->gpu, cudaGraphInstantiateWithFlags(&plan->graph, graph, 0),
                        "instantiating the graph", reply) &&
              gpu_check(plan->gpu, cudaGraphUpload(plan->graph, plan->gpu->stream),
                        "uploading the graph", reply) &&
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
    *plan = (struct plan){.gpu = plan->gpu, .blas = plan->blas, .gang = plan->gang};
}

/* The window holds the first item, whole cycles of the repeating items, and the last. */
bool plan_add_upload(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                     struct reply *reply) {
    const struct gpu *gpu = plan->gpu;
    size_t item = tensor_item_bytes(tensor), last = tensor_bytes(tensor) - item;
    size_t cycle = size_times(item, GENERATOR_ITEMS);
    size_t middle = cycle < WINDOW_BYTES ? WINDOW_BYTES - WINDOW_BYTES % cycle : cycle;
    size_t head = size_min(last, size_plus(item, middle));
    char *window = pool_allocate(pool, GPU_PINNED, head + item, reply), *data = tensor->data;
    if (!window || !gpu_copy(gpu, window, data, head, GPU_TO_HOST, reply) ||
        !gpu_copy(gpu, window + head, data + last, item, GPU_TO_HOST, reply) ||
        !gpu_fill(gpu, data, 0xFF, last + item, reply))
        return false;
    plan_add_copy(plan, data, window, head == last ? head + item : head, GPU_TO_DEVICE);
    for (size_t done = head; done < last; done += middle)
        plan_add_copy(plan, data + done, window + item, size_min(middle, last - done),
                      GPU_TO_DEVICE);
    if (head < last)
        plan_add_copy(plan, data + last, window + head, item, GPU_TO_DEVICE);
    return true;
}

const char *plan_add_download(struct plan *plan, const struct tensor *tensor, struct pool *pool,
                              struct reply *reply) {
    size_t bytes = tensor_bytes(tensor);
    char *window = pool_allocate(pool, GPU_PINNED, size_min(bytes, WINDOW_BYTES), reply);
    if (!window)
        return NULL;
    for (size_t done = 0; done < bytes; done += WINDOW_BYTES)
        plan_add_copy(plan, window, tensor->data + done, size_min(WINDOW_BYTES, bytes - done),
                      GPU_TO_HOST);
    return window + (bytes - 1) % WINDOW_BYTES;
}
