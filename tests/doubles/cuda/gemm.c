#include "tests/doubles/cuda/gemm.h"

#include <stdlib.h>
#include <string.h>

#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"
#include "tests/doubles/cuda/numbers.h"
#include "tests/doubles/cuda/queue.h"
#include "tests/doubles/cuda/shortcut.h"

enum {
    TF32_BITS = 11,
    SUBSAMPLED_VALUES = 256, /* as in docs/probes.md */
    /* Some kernels put the batch on a grid axis, which ends here. */
    MAX_COUNT = 65535
};

cudaDataType gemm_scale_type(cublasComputeType_t compute) {
    return compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F;
}

/* The elements from the first that a call touches to the last. */
static int64_t span(const struct gemm *gemm, struct gemm_matrix matrix, int64_t rows,
                    int64_t columns) {
    return (gemm->count - 1) * matrix.stride + (columns - 1) * matrix.leading + rows;
}

cublasStatus_t gemm_check(const struct gemm *g) {
    bool paired = g->type == CUDA_R_64F
                      ? g->compute == CUBLAS_COMPUTE_64F
                      : g->compute == CUBLAS_COMPUTE_32F ||
                            (g->type == CUDA_R_32F && g->compute == CUBLAS_COMPUTE_32F_FAST_TF32);
    if (g->m < 1 || g->n < 1 || g->k < 1 || g->count < 1 || g->a.leading < g->m ||
        g->b.leading < g->k || g->c.leading < g->m || g->d.leading < g->m)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (g->count > 1 && g->d.stride < g->d.leading * g->n)
        machine_misuse("the results of a batched product overlap");
    /* Stricter than cuBLAS, only some of whose kernels index with 32 bits. */
    bool small = span(g, g->a, g->m, g->k) <= INT32_MAX && span(g, g->b, g->k, g->n) <= INT32_MAX &&
                 span(g, g->d, g->m, g->n) <= INT32_MAX && g->count <= MAX_COUNT;
    return number_size(g->type) && paired && small ? CUBLAS_STATUS_SUCCESS
                                                   : CUBLAS_STATUS_NOT_SUPPORTED;
}

static char *bytes_of(const struct gemm *g, struct gemm_matrix matrix, int64_t rows,
                      int64_t columns) {
    size_t size = number_size(g->type);
    if (size == 0 || (uintptr_t)matrix.address % size)
        return NULL;
    return place_bytes(PLACE_DEVICE, matrix.address, span(g, matrix, rows, columns) * size);
}

static double factor(const struct gemm *g, const void *array, int64_t index) {
    double value = number_get(g->type, array, index);
    return g->compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? number_round(value, TF32_BITS) : value;
}

struct operands {
    char *a, *b, *c, *d, *bias;
};

static void multiply(const struct gemm *g, const struct operands *at, int64_t item, double *left,
                     double *sums) {
    for (int64_t l = 0; l < g->k; l++)
        for (int64_t i = 0; i < g->m; i++)
            left[l * g->m + i] = factor(g, at->a, item * g->a.stride + l * g->a.leading + i);
    for (int64_t j = 0; j < g->n; j++) {
        for (int64_t l = 0; l < g->k; l++) {
            double right = factor(g, at->b, item * g->b.stride + j * g->b.leading + l);
            for (int64_t i = 0; i < g->m; i++)
                sums[i] += left[l * g->m + i] * right;
        }
        for (int64_t i = 0; i < g->m; i++) {
            double value = g->alpha * sums[i] + (g->bias ? number_get(g->type, at->bias, i) : 0);
            if (g->beta != 0)
                value +=
                    g->beta * number_get(g->type, at->c, item * g->c.stride + j * g->c.leading + i);
            number_set(g->type, at->d, item * g->d.stride + j * g->d.leading + i,
                       g->relu && value < 0 ? 0 : value);
            sums[i] = 0;
        }
    }
}

static void multiply_all(const struct gemm *g, const struct operands *at) {
    double *left = machine_new(g->m * g->k * sizeof *left);
    double *sums = machine_new(g->m * sizeof *sums);
    shortcut_forget();
    for (int64_t item = 0; item < g->count; item++)
        multiply(g, at, item, left, sums);
    free(left);
    free(sums);
}

static double one_value(const struct gemm *g, const struct operands *at, int64_t item, int64_t i,
                        int64_t j) {
    double sum = 0;
    for (int64_t l = 0; l < g->k; l++)
        sum += factor(g, at->a, item * g->a.stride + l * g->a.leading + i) *
               factor(g, at->b, item * g->b.stride + j * g->b.leading + l);
    return sum;
}

/* Works out only the values that a probe checks. The rest are NaN, and pass no check. */
static void multiply_subsampled(const struct gemm *g, const struct operands *at) {
    if (shortcut_repeats((struct shortcut_key){
            {(uintptr_t)at->a, (uintptr_t)at->b, (uintptr_t)at->d, g->m, g->n, g->k, g->count,
             g->type, g->compute, g->a.leading, g->a.stride, g->b.leading, g->b.stride}}))
        return;
    int64_t total = g->m * g->n, stride = (total + SUBSAMPLED_VALUES - 1) / SUBSAMPLED_VALUES | 1;
    memset(at->d, 0xFF, g->count * total * number_size(g->type));
    const int64_t checked[] = {0, g->count / 2, g->count - 1};
    for (int i = 0; i < 3; i++)
        for (int64_t e = 0; e < total; e += stride)
            number_set(g->type, at->d, checked[i] * total + e,
                       one_value(g, at, checked[i], e % g->m, e / g->m));
}

static bool is_plain(const struct gemm *g) {
    return g->alpha == 1 && g->beta == 0 && !g->bias && !g->relu && g->d.leading == g->m &&
           g->d.stride == g->m * g->n;
}

static bool run(const void *arguments) {
    const struct gemm *g = arguments;
    struct operands at = {bytes_of(g, g->a, g->m, g->k), bytes_of(g, g->b, g->k, g->n),
                          bytes_of(g, g->c, g->m, g->n), bytes_of(g, g->d, g->m, g->n),
                          bytes_of(g, (struct gemm_matrix){.address = g->bias}, g->m, 1)};
    if (!at.a || !at.b || !at.d || (g->beta != 0 && !at.c) || (g->bias && !at.bias))
        return false;
    if (is_plain(g) && shortcut_take((double)(g->m * g->n) * (double)(g->k * g->count)))
        multiply_subsampled(g, &at);
    else
        multiply_all(g, &at);
    if (machine_fault("gemm_result"))
        number_set(g->type, at.d, 0, number_get(g->type, at.d, 0) + 100);
    return true;
}

static bool overlap(const struct gemm *g, struct gemm_matrix input, int64_t rows, int64_t columns) {
    uintptr_t from = (uintptr_t)input.address, to = (uintptr_t)g->d.address;
    return from < to + span(g, g->d, g->m, g->n) * number_size(g->type) &&
           to < from + span(g, input, rows, columns) * number_size(g->type);
}

cublasStatus_t gemm_launch(struct gemm gemm, const void *alpha, const void *beta,
                           cudaStream_t stream) {
    cublasStatus_t status = alpha && beta ? gemm_check(&gemm) : CUBLAS_STATUS_INVALID_VALUE;
    if (status)
        return status;
    if (overlap(&gemm, gemm.a, gemm.m, gemm.k) || overlap(&gemm, gemm.b, gemm.k, gemm.n))
        machine_misuse("a product's result overlaps one of its factors");
    gemm.alpha = number_get(gemm_scale_type(gemm.compute), alpha, 0);
    gemm.beta = number_get(gemm_scale_type(gemm.compute), beta, 0);
    const char *override = getenv("NVIDIA_TF32_OVERRIDE");
    if (override && *override == '0' && gemm.compute == CUBLAS_COMPUTE_32F_FAST_TF32)
        gemm.compute = CUBLAS_COMPUTE_32F;
    return queue_add(stream, run, &gemm, sizeof gemm) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                      : CUBLAS_STATUS_SUCCESS;
}
