#include "worker/probes/inputs/onnx_types.h"

/* The numbers are those of TensorProto.DataType in onnx.proto. */
bool types_element(int type, enum element *element) {
    static const struct {
        int type;
        enum element element;
    } known[] = {
        {1, ELEMENT_FP32},  {10, ELEMENT_FP16},  {16, ELEMENT_BF16},   {11, ELEMENT_FP64},
        {3, ELEMENT_INT8},  {5, ELEMENT_INT16},  {6, ELEMENT_INT32},   {7, ELEMENT_INT64},
        {2, ELEMENT_UINT8}, {4, ELEMENT_UINT16}, {12, ELEMENT_UINT32}, {13, ELEMENT_UINT64},
        {9, ELEMENT_BOOL},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].type == type) {
            *element = known[i].element;
            return true;
        }
    return false;
}

/* NULL for a type that is no precision. */
static const char *precision_of(int type) {
    static const char *const narrow[] = {
        [3] = "int8", [2] = "int8",  [17] = "fp8",  [18] = "fp8", [19] = "fp8",
        [20] = "fp8", [21] = "int4", [22] = "int4", [23] = "fp4",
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
