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
