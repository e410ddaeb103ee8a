/* The text of a `submit --on`. */
#include "coordinator/submit/sbatch_options.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    char *text = fuzz_text(bytes, length);
    struct strings words = {0};
    if (sbatch_options_split(text, &words, &(struct error){0})) {
        struct gpu_request gpus = sbatch_options_gpus(&words);
        fuzz_require(gpus.count >= 0, "a count of GPUs is not negative");
        fuzz_require(!gpus.count || gpus.per_node || gpus.gpus, "a total has its text");
    }
    strings_free(&words);
    free(text);
    return 0;
}
