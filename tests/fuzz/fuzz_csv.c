/* A benchmark CSV, as `aggregate` reads it. */
#include "coordinator/aggregate/read/csv_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct aggregate_options options = {.loaded_set = length % 2 ? COLUMNS_SUMMARY : COLUMNS_ALL};
    struct frame frame = {0};
    struct row_counts counts = {0};
    struct loader loader = {.options = &options, .frame = &frame, .counts = &counts};
    struct error error = {0};
    FILE *stream = fmemopen((void *)bytes, length, "r");
    bool ok = csv_file_read(&loader, "a.csv", stream, &error) &&
              (!frame.sources.count || loader_finish(&loader, &error));
    fuzz_require_reason(ok, &error);
    loader_free(&loader);
    frame_free(&frame);
    fclose(stream);
    return 0;
}
