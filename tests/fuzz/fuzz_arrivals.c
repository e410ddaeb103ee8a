/* A file of timestamps, as `capacity --arrivals` reads it. */
#include <math.h>

#include "coordinator/capacity/arrivals.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct text file = {0};
    struct series times = {0};
    struct error error = {0};
    text_add_bytes(&file, bytes, length);
    bool ok = arrivals_parse("a.csv", &file, &times, &error);
    fuzz_require_reason(ok, &error);
    if (ok) {
        double span = times.at[times.count - 1] - times.at[0];
        fuzz_require(span > 0 && isfinite(span), "a trace takes some time");
    }
    for (size_t i = 1; i < times.count; i++)
        fuzz_require(times.at[i] >= times.at[i - 1], "the timestamps ascend");
    free(times.at);
    free(file.data);
    return 0;
}
