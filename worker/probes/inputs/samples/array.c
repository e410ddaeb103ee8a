#include "worker/probes/inputs/samples/array.h"

#include "common/util/memory.h"
#include "worker/probes/kit/size.h"

bool array_set_element(struct array *array, char kind, size_t size, struct reply *reply) {
    static const struct {
        char kind;
        enum element element;
    } known[] = {{'f', ELEMENT_FP16},   {'f', ELEMENT_FP32},   {'f', ELEMENT_FP64},
                 {'i', ELEMENT_INT8},   {'i', ELEMENT_INT16},  {'i', ELEMENT_INT32},
                 {'i', ELEMENT_INT64},  {'u', ELEMENT_UINT8},  {'u', ELEMENT_UINT16},
                 {'u', ELEMENT_UINT32}, {'u', ELEMENT_UINT64}, {'b', ELEMENT_BOOL}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].kind == kind && element_size(known[i].element) == size) {
            array->element = known[i].element;
            return true;
        }
    return reply_failed(
        reply, "expected floats, integers, booleans or strings, found the type %c%zu", kind, size);
}

size_t array_count(const struct array *array) {
    size_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count = size_times(count, (size_t)array->dims[axis]);
    return count;
}

size_t array_bytes(const struct array *array) {
    return size_times(array_count(array), element_size(array->element));
}

bool array_allocate(struct array *array, size_t bytes, struct reply *reply) {
    if (bytes > ARRAY_MAX_BYTES)
        return reply_failed(reply, "it expands to more than %zu GiB; keep fewer items, or use .npy",
                            ARRAY_MAX_BYTES >> 30);
    array->data = array->owned = size_allocate(bytes, reply);
    return array->owned != NULL;
}

size_t array_column_major_index(const struct array *array, size_t row_major) {
    size_t index = 0;
    for (size_t axis = array->rank; axis-- > 0;) {
        size_t size = (size_t)array->dims[axis];
        index = index * size + row_major % size;
        row_major /= size;
    }
    return index;
}

bool array_normalise(struct array *array, bool big_endian, bool column_major, struct reply *reply) {
    bool swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (!swap && !column_major)
        return true;
    size_t bytes = array_bytes(array), size = element_size(array->element);
    char *converted = size_allocate(bytes, reply);
    if (!converted)
        return false;
    for (size_t i = 0; i < bytes / size; i++) {
        const char *from = (const char *)array->data +
                           (column_major ? array_column_major_index(array, i) : i) * size;
        for (size_t byte = 0; byte < size; byte++)
            converted[i * size + byte] = from[swap ? size - 1 - byte : byte];
    }
    free(array->owned);
    array->data = array->owned = converted;
    return true;
}
