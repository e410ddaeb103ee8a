#include "worker/probes/cuda/lt.h"

#include <math.h>

#include "common/util/clock.h"

enum {
    MAX_CANDIDATES = 16,
    MAX_TRIALS = 20, /* of one candidate */
    FULL_ALIGNMENT = 256,
};

/* Trials stop early for a candidate that is long or hopeless, and for a product that is huge. */
static const double CANDIDATE_BUDGET_S = 0.005;
static const double HOPELESS_RATIO = 1.5;
static const double TUNING_BUDGET_S = 1;

static cublasStatus_t make_layout(cublasLtMatrixLayout_t *layout, const struct matmul *piece,
                                  size_t rows, size_t columns, size_t row_length) {
    int32_t count = piece->shared_b ? 1 : (int32_t)piece->items;
    int64_t stride = (int64_t)(rows * row_length);
    cublasStatus_t status = cublasLtMatrixLayoutCreate(layout, matmul_types(piece->element)->data,
                                                       columns, rows, (int64_t)row_length);
    if (status || count == 1)
        return status;
    status = cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                              sizeof count);
    return status ? status
                  : cublasLtMatrixLayoutSetAttribute(*layout,
                                                     CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                     &stride, sizeof stride);
}

static cublasStatus_t make_operation(cublasLtMatmulDesc_t *operation, const struct matmul *piece) {
    static const uint32_t epilogues[2][2] = {{CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_RELU},
                                             {CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS}};
    const struct matmul_types *types = matmul_types(piece->element);
    cublasStatus_t status = cublasLtMatmulDescCreate(operation, types->compute, types->scale);
    if (!status)
        status = cublasLtMatmulDescSetAttribute(*operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                                &epilogues[piece->bias != NULL][piece->relu],
                                                sizeof(uint32_t));
    if (!status && piece->bias)
        status = cublasLtMatmulDescSetAttribute(*operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                                (const void *)&piece->bias, sizeof piece->bias);
    return status;
}

static cublasStatus_t describe(struct lt *lt) {
    const struct matmul *piece = &lt->piece;
    size_t rows = piece->shared_b ? piece->items * piece->m : piece->m;
    cublasStatus_t status = make_operation(&lt->operation, piece);
    if (!status)
        status = make_layout(&lt->a, piece, rows, piece->k, piece->a_row);
    if (!status)
        status = make_layout(&lt->b, piece, piece->k, piece->n, piece->n);
    return status ? status : make_layout(&lt->c, piece, rows, piece->n, piece->n);
}

/* The heuristic never sees the matrices, and takes them to be fully aligned unless told. */
static cublasStatus_t state_wishes(cublasLtMatmulPreference_t wishes, const struct matmul *piece) {
    const struct {
        cublasLtMatmulPreferenceAttributes_t attribute;
        const void *matrix;
    } alignments[] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, piece->b},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, piece->a},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, piece->c},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, piece->c}};
    uint64_t workspace = GPU_WORKSPACE_BYTES;
    cublasStatus_t status = cublasLtMatmulPreferenceSetAttribute(
        wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace);
    for (size_t i = 0; !status && i < COUNT_OF(alignments); i++) {
        uint32_t bytes = FULL_ALIGNMENT;
        while ((uintptr_t)alignments[i].matrix % bytes)
            bytes /= 2;
        status = cublasLtMatmulPreferenceSetAttribute(wishes, alignments[i].attribute, &bytes,
                                                      sizeof bytes);
    }
    return status;
}

static cublasStatus_t find_candidates(struct lt *lt, int wanted, const struct gpu *gpu,
                                      cublasLtMatmulHeuristicResult_t *candidates) {
    cublasLtMatmulPreference_t wishes = NULL;
    cublasStatus_t status = cublasLtMatmulPreferenceCreate(&wishes);
    if (status)
        return status;
    status = state_wishes(wishes, &lt->piece);
    if (!status)
        status = cublasLtMatmulAlgoGetHeuristic(gpu->lt, lt->operation, lt->b, lt->a, lt->c, lt->c,
                                                wishes, wanted, candidates, &lt->offered);
    cublasLtMatmulPreferenceDestroy(wishes);
    return status || lt->offered ? status : CUBLAS_STATUS_NOT_SUPPORTED;
}

static cublasStatus_t launch(const struct lt *lt, const cublasLtMatmulAlgo_t *algorithm,
                             const struct gpu *gpu) {
    const struct matmul *piece = &lt->piece;
    const struct matmul_types *types = matmul_types(piece->element);
    return cublasLtMatmul(gpu->lt, lt->operation, types->one, piece->b, lt->b, piece->a, lt->a,
                          piece->accumulate ? types->one : types->zero, piece->c, lt->c, piece->c,
                          lt->c, algorithm, gpu->workspace, GPU_WORKSPACE_BYTES, gpu->stream);
}

/* Its shortest time on the samples' own clock, or infinity if it does not launch. The first trial
 * also loads the kernel, so there is always a second. */
static bool try_candidate(const struct lt *lt, const cublasLtMatmulHeuristicResult_t *candidate,
                          double best_s, const struct gpu *gpu, double *seconds,
                          struct reply *reply) {
    *seconds = INFINITY;
    double spent_s = 0;
    for (int trial = 0; trial < MAX_TRIALS && spent_s < CANDIDATE_BUDGET_S; trial++) {
        double start = clock_now();
        if (candidate->state || launch(lt, &candidate->algo, gpu))
            return true;
        if (!gpu_wait(gpu, reply))
            return false;
        double taken_s = clock_now() - start;
        *seconds = fmin(*seconds, taken_s);
        spent_s += trial ? taken_s : 0;
        if (trial > 1 && *seconds > best_s * HOPELESS_RATIO)
            break;
    }
    return true;
}

static bool choose_fastest(struct lt *lt, const cublasLtMatmulHeuristicResult_t *candidates,
                           const struct gpu *gpu, struct reply *reply) {
    double best_s = INFINITY, end = clock_now() + TUNING_BUDGET_S;
    for (int i = 0; i < lt->offered && (isinf(best_s) || clock_now() < end); i++) {
        double seconds;
        if (!try_candidate(lt, &candidates[i], best_s, gpu, &seconds, reply))
            return false;
        if (seconds < best_s) {
            best_s = seconds;
            lt->chosen = i;
        }
    }
    return true;
}

bool lt_make(struct lt *lt, const struct matmul *piece, bool tune, const struct gpu *gpu,
             struct reply *reply) {
    cublasLtMatmulHeuristicResult_t candidates[MAX_CANDIDATES] = {0};
    *lt = (struct lt){.piece = *piece};
    if (!gpu_blas_ok(describe(lt), "describing a product", reply) ||
        !gpu_blas_ok(find_candidates(lt, tune ? MAX_CANDIDATES : 1, gpu, candidates),
                     "finding an algorithm", reply) ||
        (lt->offered > 1 && !choose_fastest(lt, candidates, gpu, reply)))
        return false;
    lt->algorithm = candidates[lt->chosen].algo;
    return gpu_blas_ok(candidates[lt->chosen].state, "finding an algorithm", reply);
}

void lt_free(struct lt *lt) {
    cublasLtMatrixLayout_t layouts[] = {lt->a, lt->b, lt->c};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i])
            cublasLtMatrixLayoutDestroy(layouts[i]);
    if (lt->operation)
        cublasLtMatmulDescDestroy(lt->operation);
}

bool lt_launch(const struct lt *lt, const struct gpu *gpu, struct reply *reply) {
    return gpu_blas_ok(launch(lt, &lt->algorithm, gpu), "multiplying", reply);
}
