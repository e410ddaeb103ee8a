#include "worker/probes/inputs/onnx_types.h"

bool onnx_types_element(int type, enum element *element) {
    static const int types[] = {[ELEMENT_FP32] = ONNX_FLOAT,    [ELEMENT_FP16] = ONNX_FLOAT16,
                                [ELEMENT_BF16] = ONNX_BFLOAT16, [ELEMENT_FP64] = ONNX_DOUBLE,
                                [ELEMENT_INT8] = ONNX_INT8,     [ELEMENT_INT16] = ONNX_INT16,
                                [ELEMENT_INT32] = ONNX_INT32,   [ELEMENT_INT64] = ONNX_INT64,
                                [ELEMENT_UINT8] = ONNX_UINT8,   [ELEMENT_UINT16] = ONNX_UINT16,
                                [ELEMENT_UINT32] = ONNX_UINT32, [ELEMENT_UINT64] = ONNX_UINT64,
                                [ELEMENT_BOOL] = ONNX_BOOL};
    for (size_t i = 0; type && i < COUNT_OF(types); i++)
        if (types[i] == type) {
            *element = (enum element)i;
            return true;
        }
    return false;
}

const char *onnx_types_dtype(const struct onnx_file *file) {
    int type = file->weight_type;
    if (type == ONNX_INT8 || type == ONNX_UINT8)
        return "int8";
    if (type >= ONNX_FIRST_FLOAT8 && type <= ONNX_FLOAT4)
        return type < ONNX_UINT4 ? "fp8" : type <= ONNX_INT4 ? "int4" : "fp4";
    enum element element;
    if (onnx_types_element(type, &element) && element_is_real(element))
        return element_name(element);
    for (size_t i = 0; i < file->inputs.count; i++)
        if (onnx_types_element(file->inputs.at[i].type, &element) && element_is_real(element))
            return element_name(element);
    return element_name(ELEMENT_FP32);
}
