#include "worker/probes/onnx/types.h"

#include <onnxruntime_c_api.h>

bool types_element(int type, enum element *element) {
    static const struct {
        int type;
        enum element element;
    } known[] = {
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, ELEMENT_FP32},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, ELEMENT_FP16},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, ELEMENT_BF16},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, ELEMENT_FP64},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, ELEMENT_INT8},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, ELEMENT_INT16},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, ELEMENT_INT32},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, ELEMENT_INT64},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, ELEMENT_UINT8},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, ELEMENT_UINT16},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, ELEMENT_UINT32},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, ELEMENT_UINT64},
        {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, ELEMENT_BOOL},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].type == type) {
            *element = known[i].element;
            return true;
        }
    return false;
}

/* NULL for a type that is no precision. The narrow types are newer than the oldest header. */
static const char *precision_of(int type) {
    static const char *const narrow[] = {
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = "int8",
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = "int8",
        [17] = "fp8",
        [18] = "fp8",
        [19] = "fp8",
        [20] = "fp8",
        [21] = "int4",
        [22] = "int4",
        [23] = "fp4",
    };
    enum element element;
    if (types_element(type, &element) && element_is_real(element))
        return element_name(element);
    return (size_t)type < COUNT_OF(narrow) ? narrow[type] : NULL;
}

const char *types_precision(const struct onnx_file *file) {
    if (precision_of(file->weight_type))
        return precision_of(file->weight_type);
    enum element element;
    for (size_t i = 0; i < file->inputs.count; i++)
        if (types_element(file->inputs.at[i].type, &element) && element_is_real(element))
            return element_name(element);
    return element_name(ELEMENT_FP32);
}
