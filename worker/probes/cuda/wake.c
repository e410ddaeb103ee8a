#include "worker/probes/cuda/wake.h"

#include "common/util/clock.h"
#include "worker/probes/cuda/matmul.h"

enum {
    MIN_SIDE = 64,
    MAX_SIDE = 1024,
    MATRIX_BYTES = MAX_SIDE * MAX_SIDE * 4,
    SMALL_FLOAT_BYTE = 0x3C,
};

static const double WAKE_S = 0.15;
static const double LONG_PRODUCT_S = 0.001;

/* The products grow until they fill the GPU or take long enough for launches not to matter. */
bool wake_gpu(const struct gpu *gpu, struct reply *reply) {
    struct pool pool = {0};
    char *memory = pool_device(&pool, 2 * MATRIX_BYTES, reply);
    bool ok = memory && gpu_fill(gpu, memory, SMALL_FLOAT_BYTE, MATRIX_BYTES, reply);
    double end = 0;
    for (size_t side = MIN_SIDE; ok && (end == 0 || clock_now() < end);) {
        struct matmul square = {.element = ELEMENT_FP32,
                                .items = 1,
                                .m = side,
                                .k = side,
                                .n = side,
                                .a_row = side,
                                .a = memory,
                                .b = memory,
                                .c = memory + MATRIX_BYTES};
        double start = clock_now();
        ok = matmul_launch(&square, gpu, reply) && gpu_wait(gpu, reply);
        if (side < MAX_SIDE && clock_now() - start < LONG_PRODUCT_S)
            side *= 2;
        if (end == 0) /* the first product also loads the library's kernels */
            end = clock_now() + WAKE_S;
    }
    pool_free(&pool);
    return ok;
}
