/* bmm and mlp on OpenBLAS. */
#include <cblas.h>
#include <limits.h>

#include "common/util/memory.h"
#include "worker/probes/cpu/backends.h"
#include "worker/probes/cpu/operands.h"
#include "worker/probes/cpu/parallel.h"
#include "worker/probes/kit/size.h"

/* OpenBLAS's pool of work buffers. They are exported but in no header, hence weak. */
extern void *blas_memory_alloc(int position) __attribute__((weak));
extern void blas_memory_free(void *buffer) __attribute__((weak));

enum {
    /* Below this many multiplications, waking threads costs more than it saves. */
    MIN_SHARED_WORK = 1 << 17,
    WARM_UP_SIDE = 256,
};

struct openblas {
    struct operands operands;
    int threads;
    int max_callers; /* threads that may call the library at once */
    int callers;     /* how many do, for this batch */
    void (*multiply)(const struct step *step, size_t group, size_t row, size_t rows);
};

/* Multiplies some rows of one group. A single row uses gemv, since gemm would repack w. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be bracketed
#define DEFINE_MULTIPLY(name, real, gemm, gemv)                                                    \
    static void name(const struct step *step, size_t group, size_t row, size_t rows) {             \
        blasint k = (blasint)step->k, n = (blasint)step->n;                                        \
        const real *x = (const real *)step->x + (group * step->m + row) * step->k;                 \
        const real *w = (const real *)step->w + group * step->k * step->n;                         \
        real *y = (real *)step->y + (group * step->m + row) * step->n;                             \
        for (size_t i = 0; step->bias && i < rows; i++)                                            \
            memcpy(y + i * step->n, step->bias, step->n * sizeof *y);                              \
        real beta = step->bias ? 1 : 0;                                                            \
        if (rows == 1 && step->bias)                                                               \
            gemv(CblasRowMajor, CblasTrans, k, n, 1, w, n, x, 1, beta, y, 1);                      \
        else                                                                                       \
            gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (blasint)rows, n, k, 1, x, k, w, n,    \
                 beta, y, n);                                                                      \
        for (size_t i = 0, count = step->relu ? rows * step->n : 0; i < count; i++)                \
            y[i] = y[i] < 0 ? 0 : y[i];                                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_MULTIPLY(multiply_fp32, float, cblas_sgemm, cblas_sgemv)
DEFINE_MULTIPLY(multiply_fp64, double, cblas_dgemm, cblas_dgemv)

static bool describe(const struct probe_backend *backend, struct reply *reply) {
    (void)backend;
    /* "OpenBLAS 0.3.21 DYNAMIC_ARCH ...": the rest depends on the host. */
    const char *version = openblas_get_config();
    version += strcspn(version, "0123456789");
    reply_version(reply, "openblas", "%.*s", (int)strcspn(version, " "), version);
    return true;
}

static void take_buffer(void *buffers, size_t thread, size_t end) {
    (void)end;
    ((void **)buffers)[thread] = blas_memory_alloc(0);
}

static void return_buffer(void *buffers, size_t thread, size_t end) {
    (void)end;
    blas_memory_free(((void **)buffers)[thread]);
}

void openblas_start_threads(int threads) {
    if (threads > openblas_get_num_threads())
        openblas_set_num_threads(threads);
    size_t side = WARM_UP_SIDE, rows = side * openblas_get_num_threads();
    float *zeros = memory_new(2 * rows * side, sizeof *zeros);
    struct step step = {
        .m = rows, .k = side, .n = side, .x = zeros, .w = zeros, .y = zeros + rows * side};
    multiply_fp32(&step, 0, 0, rows);
    free(zeros);
}

/* Each calling thread needs a work buffer too, so the pool is filled before the limit is set. */
static bool start(void *state, const struct probe_load *load, struct reply *reply) {
    (void)reply;
    struct openblas *blas = state;
    openblas_start_threads(load->threads);
    openblas_set_num_threads(load->threads);
    blas->threads = openblas_get_num_threads();
    blas->max_callers = blas_memory_alloc && blas_memory_free ? parallel_threads(blas->threads) : 1;
    if (blas->max_callers > 1) {
        void **buffers = memory_new(blas->max_callers, sizeof *buffers);
        parallel_for(blas->max_callers, blas->max_callers, take_buffer, buffers);
        parallel_for(blas->max_callers, blas->max_callers, return_buffer, buffers);
        free(buffers);
    }
    return true;
}

static bool load(void *state, const struct probe_load *load, struct reply *reply) {
    struct openblas *blas = state;
    if (!operands_load(&blas->operands, load, 1U << ELEMENT_FP32 | 1U << ELEMENT_FP64, reply))
        return false;
    blas->multiply = blas->operands.product.element == ELEMENT_FP32 ? multiply_fp32 : multiply_fp64;
    return true;
}

static bool prepare(void *state, size_t batch, struct reply *reply) {
    struct openblas *blas = state;
    if (!operands_prepare(&blas->operands, batch, reply))
        return false;
    const struct step *steps = blas->operands.steps;
    for (size_t i = 0; i < blas->operands.step_count; i++)
        if (steps[i].m > INT_MAX || steps[i].k > INT_MAX || steps[i].n > INT_MAX)
            return reply_unsupported(reply, "OpenBLAS takes no side above %d", INT_MAX);
    /* With enough products, one thread for each is faster than all threads for each in turn. */
    bool share = steps->groups >= (size_t)blas->max_callers &&
                 product_flops(&blas->operands.product, batch) / 2 >= MIN_SHARED_WORK;
    blas->callers = share ? blas->max_callers : 1;
    openblas_set_num_threads(blas->callers > 1 ? 1 : blas->threads);
    reply_note(reply, "kernel", cJSON_CreateString(openblas_get_corename()));
    return true;
}

/* The range counts rows across the groups, so that any batch divides evenly among the callers. */
static void multiply_rows(void *state, size_t first, size_t end) {
    const struct openblas *blas = state;
    const struct step *step = blas->operands.steps;
    for (size_t group = first / step->m, row = first % step->m; first < end; group++, row = 0) {
        size_t rows = size_min(step->m - row, end - first);
        for (size_t i = 0; i < blas->operands.step_count; i++)
            blas->multiply(&step[i], group, row, rows);
        first += rows;
    }
}

static bool infer(void *state, struct reply *reply) {
    (void)reply;
    struct openblas *blas = state;
    const struct step *step = blas->operands.steps;
    parallel_for(blas->callers, step->groups * step->m, multiply_rows, blas);
    return true;
}

static void unload(void *state) {
    operands_free(state);
}

const struct probe_backend openblas_backend = {
    .name = "openblas",
    .state_size = sizeof(struct openblas),
    .describe = describe,
    .start = start,
    .load = load,
    .prepare = prepare,
    .infer = infer,
    .output = operands_output,
    .check = operands_check,
    .unload = unload,
};
