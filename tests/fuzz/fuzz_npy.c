/* A .npy file of samples, with every element read. */
#include "tests/fuzz/fuzz.h"
#include "worker/probes/inputs/samples/samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct array array = {0};
    struct reply reply = {0};
    bool ok = npy_parse(bytes, length, &array, &reply);
    fuzz_require_reason(ok, &reply.error);
    size_t size = ok ? array_bytes(&array) : 0;
    fuzz_require(size <= length, "an array is no larger than its file");
    for (size_t i = 0; i < size / element_size(array.element); i++)
        element_get(array.element, array.data, i);
    free(array.owned);
    cJSON_Delete(reply.fields);
    return 0;
}
