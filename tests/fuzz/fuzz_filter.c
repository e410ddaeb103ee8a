/* The value of --filter-in and --filter-out. */
#include "coordinator/analysis/filter.h"
#include "tests/fuzz/fuzz.h"

static const char *const columns[] = {"model", "backend", "gpus"};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = fuzz_text(bytes, length);
    struct filter filter = {0};
    struct error error = {0};
    bool ok = filter_add(&filter, FILTER_IN, text, &error) &&
              filter_add(&filter, FILTER_OUT, text, &error) &&
              filter_bind(&filter, columns, COUNT_OF(columns), &error);
    fuzz_require_reason(ok, &error);
    if (ok && filter.clauses.count)
        fuzz_require(!filter_keeps(&filter, (const char *[]){"org/bert", "", "8.0"}),
                     "no row is both in and out");
    filter_free(&filter);
    free(text);
    return 0;
}
