/* Reads as numbers the outputs that classifiers give in other forms: a tensor of strings, by their
 * hashes, and ZipMap's sequence of maps, as [maps, values]. Both are always on the host. */
#ifndef BATCHSWEEP_ONNX_LABELS_H
#define BATCHSWEEP_ONNX_LABELS_H

#include "worker/probes/onnx/runtime.h"

/* Sets the shape of a sequence of maps, and leaves it alone for any other value. */
bool labels_map_shape(struct runtime *runtime, const OrtValue *value, int64_t shape[2],
                      struct reply *reply);

/* Replaces each flat index by the number there. */
bool labels_read(struct runtime *runtime, const OrtValue *value, double *indices, size_t count,
                 struct reply *reply);

#endif
