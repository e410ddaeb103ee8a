/* ONNX's numbers for element types, which a file and ONNX Runtime's API share. */
#ifndef BATCHSWEEP_INPUTS_ONNX_TYPES_H
#define BATCHSWEEP_INPUTS_ONNX_TYPES_H

#include "common/onnx/onnx_file.h"
#include "worker/probes/kit/element.h"

/* False for a type that the probe can neither build nor read, such as strings. */
bool types_element(int type, enum element *element);

/* The precision that the model computes in, as a spec's `dtype` spells it. Static. */
const char *types_precision(const struct onnx_file *file);

#endif
