/* A .npy file of samples, with every element read. */
#include "tests/fuzz/fuzz.h"
#include "worker/probes/inputs/samples/samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct array array = {0};
    struct reply reply = {0};
    bool ok = npy_parse(bytes, length, &array, &reply);
    fuzz_require_reason(ok, &reply.error);
    size_t count = ok ? array_count(&array) : 0, size = 0;
    bool is_string = array.element == ELEMENT_STRING;
    for (size_t i = 0; i < count; i++) {
        size += is_string ? strlen(((char *const *)array.data)[i]) : element_size(array.element);
        if (!is_string)
            element_get(array.element, array.data, i);
    }
    fuzz_require(size <= length, "an array is no larger than its file");
    free(array.owned);
    cJSON_Delete(reply.fields);
    return 0;
}
