/* Finds the strings and numbers that a model knows, such as an encoder's categories or a
 * vectoriser's words, by following each column of each input through the graph. An encoder may
 * refuse any other value, and at best gives the same output for all of them. */
#ifndef BATCHSWEEP_ONNX_ONNX_WORDS_H
#define BATCHSWEEP_ONNX_ONNX_WORDS_H

#include "common/onnx/onnx_file.h"
#include "common/onnx/protobuf.h"

/* Fills in the `columns` of the string inputs, and of others that have categories. */
void onnx_words_find(struct protobuf graph, struct onnx_values *inputs);
void onnx_words_free(struct onnx_value *input);

#endif
