/* The value of `capacity --mix`. */
#include <math.h>

#include "coordinator/capacity/mix.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = fuzz_text(bytes, length);
    struct mix mix = {0};
    struct error error = {0};
    fuzz_require_reason(mix_add(&mix, text, &error), &error);
    for (size_t i = 0; i < mix.names.count; i++) {
        fuzz_require(mix.weights[i] > 0 && isfinite(mix.weights[i]), "a weight is positive");
        fuzz_require(mix_name_matches(mix.names.at[i], mix.names.at[i]), "a label names itself");
        fuzz_require(!mix_name_matches(mix.names.at[i], ""), "a name needs a variant");
    }
    strings_free(&mix.names);
    free(text);
    return 0;
}
