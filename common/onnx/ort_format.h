/* ONNX Runtime's own format, .ort: an optimised ONNX graph, stored as FlatBuffers. It is translated
 * back to ONNX, so that both formats share one reader. */
#ifndef BATCHSWEEP_ONNX_ORT_FORMAT_H
#define BATCHSWEEP_ONNX_ORT_FORMAT_H

#include "common/util/text.h"

bool ort_format_matches(const void *bytes, size_t length);

/* Appends the model as a ModelProto, in which large tensors have a shape but no values. */
bool ort_format_to_onnx(const void *bytes, size_t length, struct text *onnx, struct error *error);

#endif
