/* bare-loop BATCH M K N WARMUP COUNT: the mean ms of an fp16 batched product and the wait for it,
 * on the first GPU. It shares only its input values with probe-cuda, since they decide the power
 * that a product draws. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/clock.h"
#include "worker/probes/inputs/generator.h"

enum {
    HALF = 2,
    WORKSPACE_BYTES = 32 << 20
};

static void must(int failure, const char *call) {
    if (failure) {
        fprintf(stderr, "bare-loop: %s gave %d\n", call, failure);
        exit(EXIT_FAILURE);
    }
}

#define MUST(call) must((int)(call), #call)

static void *allocate(size_t bytes) {
    void *device = NULL;
    MUST(cudaMalloc(&device, bytes));
    return device;
}

static void *upload(const char *stream, size_t batch, size_t width) {
    void *device = allocate(batch * width * HALF), *host = malloc(batch * width * HALF);
    MUST(host == NULL);
    generator_fill_batch(generator_stream(stream), ELEMENT_FP16, batch, width, 0, batch * width,
                         host);
    MUST(cudaMemcpy(device, host, batch * width * HALF, cudaMemcpyHostToDevice));
    free(host);
    return device;
}

static int positive(const char *word) {
    long value = strtol(word, NULL, 10);
    MUST(value < 1 || value > INT32_MAX);
    return (int)value;
}

int main(int argc, char **argv) {
    MUST(argc != 7);
    int batch = positive(argv[1]), m = positive(argv[2]), k = positive(argv[3]);
    int n = positive(argv[4]), warmup = positive(argv[5]), count = positive(argv[6]);
    long long a_size = (long long)m * k, b_size = (long long)k * n, c_size = (long long)m * n;
    const float one = 1, zero = 0;
    cudaStream_t stream;
    cublasHandle_t blas;
    MUST(cudaSetDeviceFlags(cudaDeviceScheduleSpin));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cublasCreate(&blas));
    MUST(cublasSetMathMode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    MUST(cublasSetStream(blas, stream));
    MUST(cublasSetWorkspace(blas, allocate(WORKSPACE_BYTES), WORKSPACE_BYTES));
    void *a = upload("a", batch, a_size), *b = upload("b", batch, b_size);
    void *c = allocate(batch * c_size * HALF);
    MUST(cudaDeviceSynchronize());
    double start = 0;
    for (int i = -warmup; i < count; i++) {
        if (i == 0)
            start = clock_now();
        MUST(cublasGemmStridedBatchedEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b,
                                        CUDA_R_16F, n, b_size, a, CUDA_R_16F, k, a_size, &zero, c,
                                        CUDA_R_16F, n, c_size, batch, CUBLAS_COMPUTE_32F,
                                        CUBLAS_GEMM_DEFAULT));
        MUST(cudaStreamSynchronize(stream));
    }
    printf("%.9g\n", (clock_now() - start) * 1e3 / count);
    MUST(cublasDestroy(blas));
    return EXIT_SUCCESS;
}
