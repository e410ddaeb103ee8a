/* Translates the element types of the ONNX format. */
#ifndef BATCHSWEEP_INPUTS_ONNX_TYPES_H
#define BATCHSWEEP_INPUTS_ONNX_TYPES_H

#include "common/onnx/onnx_file.h"
#include "worker/probes/kit/element.h"

/* False for a type that holds no real numbers, integers or booleans, such as strings. */
bool onnx_types_element(int type, enum element *element);

#endif
