/* A benchmark CSV, as `aggregate` reads it. */
#include "coordinator/aggregate/read_csv.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct aggregate_options options = {.depth = length % 2 ? DEPTH_SUMMARY : DEPTH_ALL};
    struct frame frame = {0};
    struct tally tally = {0};
    struct intake intake = {.options = &options, .frame = &frame, .tally = &tally};
    struct error error = {0};
    bool ok = read_csv_bytes(&intake, "a.csv", bytes, length, &error) &&
              (!frame.sources.count || intake_finish(&intake, &error));
    fuzz_require_reason(ok, &error);
    intake_free(&intake);
    frame_free(&frame);
    aggregate_options_free(&options);
    return 0;
}
