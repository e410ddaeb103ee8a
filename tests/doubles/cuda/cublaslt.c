/* A double of libcublasLt. Of its algorithms, the heuristic's favourite is the slowest, and one
 * cannot be launched, so that only a caller who tries them finds the best. */
#include <cublasLt.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/doubles/cuda/gemm.h"
#include "tests/doubles/cuda/machine.h"
#include "tests/doubles/cuda/memory.h"
#include "tests/doubles/cuda/queue.h"

static const struct algorithm {
    int delays; /* times GPU_DOUBLE_ALGORITHM_DELAY_US */
    size_t workspace;
    bool launches;
} algorithms[] = {{2, 0, true}, {0, 0, false}, {0, 1 << 20, true}, {1, 0, true}};

struct cublasLtContext {
    int ordinal;
};

struct operation {
    cublasComputeType_t compute;
    cudaDataType scale;
    uint32_t epilogue;
    const void *bias;
};

struct layout {
    cudaDataType type;
    int64_t rows, columns, leading, stride;
    int32_t count;
};

struct preference {
    uint64_t workspace;
    uint32_t alignments[4];
    uint32_t schemes;
};

/* What a cublasLtMatmulAlgo_t holds: it serves only the problem that it was found for. */
struct choice {
    int64_t algorithm, m, n, k, count;
    uint32_t alignments[4];
};

static cublasStatus_t destroy(void *object) {
    free(object);
    return object ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

static void *create(const void *initial, size_t size) {
    return memcpy(machine_new(size), initial, size);
}

static cublasStatus_t set(void *field, size_t field_size, const void *value, size_t size) {
    if (!value || size != field_size)
        return CUBLAS_STATUS_INVALID_VALUE;
    memcpy(field, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    if (queue_may_block())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *lightHandle = create(&(struct cublasLtContext){machine_ordinal()}, sizeof **lightHandle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    return destroy(lightHandle);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
    struct operation operation = {computeType, scaleType, CUBLASLT_EPILOGUE_DEFAULT, NULL};
    *matmulDesc = create(&operation, sizeof operation);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
    return destroy(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    struct operation *operation = (struct operation *)matmulDesc;
    if (attr == CUBLASLT_MATMUL_DESC_EPILOGUE)
        return set(&operation->epilogue, sizeof(uint32_t), buf, sizeInBytes);
    if (attr == CUBLASLT_MATMUL_DESC_BIAS_POINTER)
        return set((void *)&operation->bias, sizeof(void *), buf, sizeInBytes);
    machine_misuse("the double lacks this attribute of an operation");
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
    struct layout layout = {type, (int64_t)rows, (int64_t)cols, ld, 0, 1};
    *matLayout = create(&layout, sizeof layout);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
    return destroy(matLayout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes) {
    struct layout *layout = (struct layout *)matLayout;
    if (attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
        return set(&layout->count, sizeof(int32_t), buf, sizeInBytes);
    if (attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)
        return set(&layout->stride, sizeof(int64_t), buf, sizeInBytes);
    machine_misuse("the double lacks this attribute of a layout");
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
    struct preference defaults = {0, {256, 256, 256, 256}, CUBLASLT_REDUCTION_SCHEME_MASK};
    *pref = create(&defaults, sizeof defaults);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
    return destroy(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    struct preference *preference = (struct preference *)pref;
    int matrix = (int)attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set(&preference->workspace, sizeof(uint64_t), buf, sizeInBytes);
    if (attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return set(&preference->schemes, sizeof(uint32_t), buf, sizeInBytes);
    if (matrix >= 0 && matrix < 4)
        return set(&preference->alignments[matrix], sizeof(uint32_t), buf, sizeInBytes);
    machine_misuse("the double lacks this preference");
}

/* Fills in all but the matrices' addresses. */
static cublasStatus_t describe(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                               const cublasLtMatrixLayout_t layouts[4], struct gemm *gemm) {
    const struct operation *operation = (const struct operation *)description;
    const struct layout *a = (void *)layouts[0], *b = (void *)layouts[1], *c = (void *)layouts[2],
                        *d = (void *)layouts[3];
    if (!handle || handle->ordinal != machine_ordinal())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (!operation || !a || !b || !c || !d || a->columns != b->rows || a->rows != d->rows ||
        b->columns != d->columns || c->rows != d->rows || c->columns != d->columns ||
        a->count != d->count || b->count != d->count || c->count != d->count)
        return CUBLAS_STATUS_INVALID_VALUE;
    bool biased = operation->epilogue & CUBLASLT_EPILOGUE_BIAS;
    if (biased && !operation->bias)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (a->type != d->type || b->type != d->type || c->type != d->type ||
        operation->scale != gemm_scale_type(operation->compute) ||
        operation->epilogue > CUBLASLT_EPILOGUE_RELU_BIAS || (uintptr_t)operation->bias % 16)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    *gemm = (struct gemm){.type = d->type,
                          .compute = operation->compute,
                          .m = d->rows,
                          .n = d->columns,
                          .k = a->columns,
                          .count = d->count,
                          .a = {NULL, a->leading, a->stride},
                          .b = {NULL, b->leading, b->stride},
                          .c = {NULL, c->leading, c->stride},
                          .d = {NULL, d->leading, d->stride},
                          .bias = biased ? operation->bias : NULL,
                          .relu = operation->epilogue & CUBLASLT_EPILOGUE_RELU};
    return gemm_check(gemm);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount) {
    const struct preference *wishes = (const struct preference *)preference;
    struct gemm g;
    if (!wishes || requestedAlgoCount <= 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    cublasStatus_t status = describe(lightHandle, operationDesc,
                                     (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc}, &g);
    *returnAlgoCount = 0;
    if (status || machine_fault("cublasLtMatmulAlgoGetHeuristic"))
        return status;
    if ((g.type == CUDA_R_16F || g.type == CUDA_R_16BF) &&
        wishes->schemes & ~(uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)
        machine_misuse("with these reduction schemes split-K may sum in 16 bits");
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        if (*returnAlgoCount == requestedAlgoCount || algorithms[i].workspace > wishes->workspace)
            continue;
        struct choice choice = {(int64_t)i, g.m, g.n, g.k, g.count, {0}};
        memcpy(choice.alignments, wishes->alignments, sizeof choice.alignments);
        cublasLtMatmulHeuristicResult_t *result = &heuristicResultsArray[(*returnAlgoCount)++];
        *result = (cublasLtMatmulHeuristicResult_t){.workspaceSize = algorithms[i].workspace};
        memcpy(&result->algo, &choice, sizeof choice);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static bool dawdle(const void *microseconds) {
    nanosleep(&(struct timespec){.tv_nsec = *(const long *)microseconds * 1000}, NULL);
    return true;
}

static cublasStatus_t start_algorithm(const cublasLtMatmulAlgo_t *algo, const struct gemm *g,
                                      void *workspace, size_t size, cudaStream_t stream) {
    struct choice choice;
    memcpy(&choice, algo, sizeof choice);
    const struct algorithm *algorithm = &algorithms[choice.algorithm];
    const void *matrices[] = {g->a.address, g->b.address, g->c.address, g->d.address};
    if (choice.m != g->m || choice.n != g->n || choice.k != g->k || choice.count != g->count)
        machine_misuse("the algorithm was found for another shape");
    for (int i = 0; i < 4; i++)
        if ((uintptr_t)matrices[i] % choice.alignments[i])
            machine_misuse("a matrix is less aligned than the heuristic was told");
    if (size < algorithm->workspace || (uintptr_t)workspace % 256 ||
        (size && !place_bytes(PLACE_DEVICE, workspace, size)))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!algorithm->launches)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    long delay = algorithm->delays * machine_number("ALGORITHM_DELAY_US", 0);
    return delay && queue_add(stream, dawdle, &delay, sizeof delay) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                                    : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
    struct gemm gemm;
    cublasStatus_t status = describe(lightHandle, computeDesc,
                                     (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc}, &gemm);
    if (status)
        return status;
    if (!A || !B || !C || !D || (C == D && Cdesc != Ddesc))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (machine_fault("cublasLtMatmul"))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    gemm.a.address = A;
    gemm.b.address = B;
    gemm.c.address = C;
    gemm.d.address = D;
    if (algo)
        status = start_algorithm(algo, &gemm, workspace, workspaceSizeInBytes, stream);
    return status ? status : gemm_launch(gemm, alpha, beta, stream);
}
