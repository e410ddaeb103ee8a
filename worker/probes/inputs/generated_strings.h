/* The generated items of a string input. */
#ifndef BATCHSWEEP_INPUTS_GENERATED_STRINGS_H
#define BATCHSWEEP_INPUTS_GENERATED_STRINGS_H

#include "common/onnx/onnx_file.h"
#include "worker/probes/inputs/generator.h"

/* Fills `strings` with GENERATOR_ITEMS different ones for each of the input's columns, as far as
 * the model knows that many. */
void generated_strings_make(const struct onnx_value *input, struct strings *strings);

/* The string at an index of an item. It belongs to `strings`. */
const char *generated_strings_at(const struct strings *strings, size_t item, size_t index);

#endif
