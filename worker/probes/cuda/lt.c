#include "worker/probes/cuda/lt.h"

#include <math.h>

#include "common/util/clock.h"
#include "common/util/memory.h"

enum {
    MAX_CANDIDATES = 16,
    MAX_TRIALS = 20, /* of one candidate */
    FULL_ALIGNMENT = 256,
};

/* Limits on the trials of one candidate, and on the tuning of one product. */
static const double CANDIDATE_BUDGET_S = 0.005;
static const double TOO_SLOW_RATIO = 1.5;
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
static cublasStatus_t set_preference(cublasLtMatmulPreference_t preference,
                                     const struct matmul *piece) {
    const struct {
        cublasLtMatmulPreferenceAttributes_t attribute;
        const void *matrix;
    } alignments[] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, piece->b},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, piece->a},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, piece->c},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, piece->c}};
    uint64_t workspace = BLAS_WORKSPACE_BYTES;
    cublasStatus_t status = cublasLtMatmulPreferenceSetAttribute(
        preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace);
    /* The other schemes of split-K add the partial sums in the output's type. */
    uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    if (!status && element_size(piece->element) < sizeof(float))
        status = cublasLtMatmulPreferenceSetAttribute(
            preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes);
    for (size_t i = 0; !status && i < COUNT_OF(alignments); i++) {
        uint32_t bytes = FULL_ALIGNMENT;
        while ((uintptr_t)alignments[i].matrix % bytes)
            bytes /= 2;
        status = cublasLtMatmulPreferenceSetAttribute(preference, alignments[i].attribute, &bytes,
                                                      sizeof bytes);
    }
    return status;
}

static cublasStatus_t find_candidates(struct lt *lt, int wanted, const struct blas *blas,
                                      cublasLtMatmulHeuristicResult_t *candidates) {
    cublasLtMatmulPreference_t preference = NULL;
    cublasStatus_t status = cublasLtMatmulPreferenceCreate(&preference);
    if (status)
        return status;
    status = set_preference(preference, &lt->piece);
    if (!status)
        status = cublasLtMatmulAlgoGetHeuristic(blas->lt, lt->operation, lt->b, lt->a, lt->c, lt->c,
                                                preference, wanted, candidates, &lt->offered);
    cublasLtMatmulPreferenceDestroy(preference);
    return status || lt->offered ? status : CUBLAS_STATUS_NOT_SUPPORTED;
}

static cublasStatus_t launch(const struct lt *lt, const cublasLtMatmulAlgo_t *algorithm,
                             const struct blas *blas) {
    const struct matmul *piece = &lt->piece;
    const struct matmul_types *types = matmul_types(piece->element);
    return cublasLtMatmul(blas->lt, lt->operation, types->one, piece->b, lt->b, piece->a, lt->a,
                          piece->accumulate ? types->one : types->zero, piece->c, lt->c, piece->c,
                          lt->c, algorithm, blas->workspace, BLAS_WORKSPACE_BYTES,
                          blas->gpu->stream);
}

/* Gives the candidate's shortest host time, or infinity if it does not launch. The first trial also
 * loads the kernel, so there is always a second. */
static bool try_candidate(const struct lt *lt, const cublasLtMatmulHeuristicResult_t *candidate,
                          double best_s, const struct blas *blas, double *seconds,
                          struct reply *reply) {
    *seconds = INFINITY;
    double spent_s = 0;
    for (int trial = 0; trial < MAX_TRIALS && spent_s < CANDIDATE_BUDGET_S; trial++) {
        double start = clock_now();
        if (candidate->state || launch(lt, &candidate->algo, blas))
            return true;
        if (!gpu_wait(blas->gpu, reply))
            return false;
        double taken_s = clock_now() - start;
        *seconds = fmin(*seconds, taken_s);
        spent_s += trial ? taken_s : 0;
        if (trial > 1 && *seconds > best_s * TOO_SLOW_RATIO)
            break;
    }
    return true;
}

static bool choose_fastest(struct lt *lt, const cublasLtMatmulHeuristicResult_t *candidates,
                           const struct blas *blas, struct reply *reply) {
    double best_s = INFINITY, end = clock_now() + TUNING_BUDGET_S;
    for (int i = 0; i < lt->offered && (isinf(best_s) || clock_now() < end); i++) {
        double seconds;
        if (!try_candidate(lt, &candidates[i], best_s, blas, &seconds, reply))
            return false;
        if (seconds < best_s) {
            best_s = seconds;
            lt->chosen = i;
        }
    }
    return true;
}

bool lt_make(struct lt *lt, const struct matmul *piece, bool tune, const struct blas *blas,
             struct reply *reply) {
    cublasLtMatmulHeuristicResult_t candidates[MAX_CANDIDATES] = {0};
    *lt = (struct lt){.piece = *piece};
    if (!blas_check(describe(lt), "describing a product", reply))
        return false;
    cublasStatus_t found = find_candidates(lt, tune ? MAX_CANDIDATES : 1, blas, candidates);
    if (found == CUBLAS_STATUS_NOT_SUPPORTED)
        return reply_unsupported(reply, "cuBLASLt has no algorithm for k=%zu and n=%zu in %s",
                                 piece->k, piece->n, element_name(piece->element));
    if (!blas_check(found, "finding an algorithm", reply) ||
        (lt->offered > 1 && !choose_fastest(lt, candidates, blas, reply)))
        return false;
    lt->algorithm = candidates[lt->chosen].algo;
    return blas_check(candidates[lt->chosen].state, "finding an algorithm", reply);
}

void lt_free(struct lt *lt) {
    cublasLtMatrixLayout_t layouts[] = {lt->a, lt->b, lt->c};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i])
            cublasLtMatrixLayoutDestroy(layouts[i]);
    if (lt->operation)
        cublasLtMatmulDescDestroy(lt->operation);
}

bool lt_launch(const struct lt *lt, const struct blas *blas, struct reply *reply) {
    return blas_check(launch(lt, &lt->algorithm, blas), "multiplying", reply);
}
