#include "tests/unit/unit.h"
#include "worker/probes/cpu/onednn_sgemm.h"

enum {
    GROUPS = 5,
    M = 3,
    K = 7,
    N = 4
};

/* Small whole numbers, whose products are exact. */
static void fill(float *values, int count, int period) {
    for (int i = 0; i < count; i++)
        values[i] = (float)(i % period - 4);
}

UNIT_TEST(every_product_is_right_on_any_number_of_threads) {
    float x[GROUPS * M * K], w[GROUPS * K * N], y[GROUPS * M * N];
    fill(x, GROUPS * M * K, 11);
    fill(w, GROUPS * K * N, 13);
    struct step step = {.groups = GROUPS, .m = M, .k = K, .n = N, .x = x, .w = w, .y = y};
    for (int threads = 1; threads <= GROUPS + 1; threads++) {
        for (int i = 0; i < GROUPS * M * N; i++)
            y[i] = NAN;
        assert_int_equal(onednn_sgemm(&step, threads), dnnl_success);
        for (int i = 0; i < GROUPS * M * N; i++) {
            int row = i / N, group = row / M, column = i % N;
            float sum = 0;
            for (int j = 0; j < K; j++)
                sum += x[row * K + j] * w[(group * K + j) * N + column];
            assert_true(y[i] == sum);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_product_is_right_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
