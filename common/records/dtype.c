#include "common/records/dtype.h"

#include <limits.h>

#include "common/util/memory.h"
#include "common/util/text.h"

/* Rounding adds up through a deep network, to some tens of units in the last place. A quantised
 * model's outputs have no resolution of their own, since they are scaled back to floats. */
// clang-format off
#define SPEC_DTYPES(X) \
    X("fp32", 1, 1e-3, 1e-5) \
    X("tf32", 2, 0.02, 1e-3) \
    X("fp16", 3, 0.03, 1e-3) \
    X("bf16", 4, 0.15, 8e-3) \
    X("fp64", 0, 1e-6, 1e-12) \
    X("fp8", 5, 0.5, 1e-5) \
    X("fp4", 7, 0.5, 1e-5) \
    X("int8", 6, 0.5, 1e-5) \
    X("int4", 8, 0.5, 1e-5)
// clang-format on
#define NAME(name, ...) name,
#define ROW(...) {__VA_ARGS__},

const char *const dtype_names[] = {SPEC_DTYPES(NAME) NULL};

/* Only probes report the last two. */
static const struct dtype dtypes[] = {SPEC_DTYPES(ROW) ROW("uint8", 6, 0.5, 1e-5)
                                          ROW("uint4", 8, 0.5, 1e-5)};
static const struct dtype unknown = {"", INT_MAX, 1e-3, 1e-5};

static const struct dtype *find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (text_starts_with(name, dtypes[i].name))
            return &dtypes[i];
    return &unknown;
}

const struct dtype *dtype_of_curve(const char *reported, const char *asked) {
    const struct dtype *dtype = find(*reported || *asked ? reported : "fp32");
    return dtype == &unknown ? find(asked) : dtype;
}
