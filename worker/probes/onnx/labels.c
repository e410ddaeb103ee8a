#include "worker/probes/onnx/labels.h"

#include "common/util/memory.h"
#include "worker/probes/inputs/generator.h"

enum {
    MAP_VALUES = 1 /* GetValue's index of a map's values */
};

/* Sets *floats to the values of a sequence's map, or to NULL if it holds no map of floats there.
 * The caller releases it. */
static bool get_map(struct runtime *runtime, const OrtValue *sequence, size_t index,
                    OrtValue **floats, size_t *count, struct reply *reply) {
    OrtAllocator *allocator;
    OrtValue *map = NULL;
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXType type;
    *floats = NULL;
    *count = 0;
    bool ok = ORT_CALL(runtime, reply, GetAllocatorWithDefaultOptions(&allocator)) &&
              ORT_CALL(runtime, reply, GetValue(sequence, (int)index, allocator, &map)) &&
              ORT_CALL(runtime, reply, GetValueType(map, &type)) &&
              (type != ONNX_TYPE_MAP ||
               (ORT_CALL(runtime, reply, GetValue(map, MAP_VALUES, allocator, floats)) &&
                ORT_CALL(runtime, reply, GetTensorTypeAndShape(*floats, &info)) &&
                ORT_CALL(runtime, reply, GetTensorShapeElementCount(info, count))));
    runtime->api->ReleaseTensorTypeAndShapeInfo(info);
    runtime->api->ReleaseValue(map);
    return ok;
}

bool labels_map_shape(struct runtime *runtime, const OrtValue *value, int64_t shape[2],
                      struct reply *reply) {
    ONNXType type;
    size_t maps = 0, width = 0;
    OrtValue *floats = NULL;
    bool ok =
        ORT_CALL(runtime, reply, GetValueType(value, &type)) &&
        (type != ONNX_TYPE_SEQUENCE || ORT_CALL(runtime, reply, GetValueCount(value, &maps))) &&
        (!maps || get_map(runtime, value, 0, &floats, &width, reply));
    runtime->api->ReleaseValue(floats);
    if (ok && width) {
        shape[0] = (int64_t)maps;
        shape[1] = (int64_t)width;
    }
    return ok;
}

static bool read_from_map(struct runtime *runtime, const OrtValue *sequence, size_t width,
                          size_t index, double *number, struct reply *reply) {
    OrtValue *floats;
    size_t count;
    float *values = NULL;
    bool ok = get_map(runtime, sequence, index / width, &floats, &count, reply) &&
              (index % width >= count ||
               ORT_CALL(runtime, reply, GetTensorMutableData(floats, (void **)&values)));
    *number = values ? values[index % width] : 0;
    runtime->api->ReleaseValue(floats);
    return ok;
}

static bool hash_string(struct runtime *runtime, const OrtValue *strings, size_t index,
                        double *number, struct reply *reply) {
    size_t length;
    if (!ORT_CALL(runtime, reply, GetStringTensorElementLength(strings, index, &length)))
        return false;
    char *text = memory_new(length + 1, 1);
    bool ok = ORT_CALL(runtime, reply, GetStringTensorElement(strings, length, index, text));
    *number = (double)generator_integer(generator_stream(text), 0, 1 << 24);
    free(text);
    return ok;
}

bool labels_read(struct runtime *runtime, const OrtValue *value, double *indices, size_t count,
                 struct reply *reply) {
    int64_t shape[2] = {0};
    bool ok = labels_map_shape(runtime, value, shape, reply);
    for (double *at = indices; ok && at < indices + count; at++)
        ok = shape[1] ? read_from_map(runtime, value, (size_t)shape[1], (size_t)*at, at, reply)
                      : hash_string(runtime, value, (size_t)*at, at, reply);
    return ok;
}
