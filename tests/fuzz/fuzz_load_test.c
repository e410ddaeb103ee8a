/* perf_analyzer's CSV or JSON, as `capacity --calibrate` reads it. */
#include <math.h>

#include "coordinator/capacity/load_test.h"
#include "tests/fuzz/fuzz.h"

static void check_run(const struct load_run *run) {
    double largest = NAN;
    for (size_t i = 0; i < LOAD_FIGURES; i++)
        largest = fmax(largest, run->figures_ms[i]);
    fuzz_require(largest > 0 && isfinite(largest), "a run has a latency");
    fuzz_require(run->rate >= 0 && isfinite(run->rate), "a run has a rate");
    fuzz_require(!run->sent.count || run->sent.at[run->sent.count - 1] > run->sent.at[0],
                 "a trace takes some time");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct text file = {0};
    struct load_test test = {0};
    struct error error = {0};
    text_add_bytes(&file, bytes, length);
    bool ok = load_test_parse("a.csv", &file, &test, &error);
    fuzz_require_reason(ok, &error);
    for (size_t i = 0; ok && i < test.runs.count; i++)
        check_run(&test.runs.at[i]);
    load_test_free(&test);
    free(file.data);
    return 0;
}
