/* What every harness defines, and how it states what a reader promises. */
#ifndef BATCHSWEEP_TESTS_FUZZ_H
#define BATCHSWEEP_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/text.h"

/* The bytes are borrowed, and no NUL follows them. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static inline void fuzz_require(bool kept, const char *promise) {
    if (kept)
        return;
    printf("broken promise: %s\n", promise);
    fflush(stdout);
    abort();
}

static inline void fuzz_require_reason(bool ok, const struct error *error) {
    fuzz_require(ok || error->message[0], "a refusal says why");
}

/* The bytes and a NUL. The caller frees it. */
static inline char *fuzz_text(const uint8_t *bytes, size_t length) {
    struct text text = {0};
    text_add_bytes(&text, bytes, length);
    return text.data;
}

#endif
