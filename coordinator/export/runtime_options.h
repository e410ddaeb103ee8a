/* The options with which ONNX Runtime was measured, as Triton's ONNX Runtime backend names them. */
#ifndef BATCHSWEEP_EXPORT_RUNTIME_OPTIONS_H
#define BATCHSWEEP_EXPORT_RUNTIME_OPTIONS_H

#include "coordinator/export/deployment.h"
#include "coordinator/export/pbtxt.h"

/* Writes the instances, accelerators and parameters. What Triton cannot be told becomes a note. */
void runtime_options_write(struct deployment *deployment, const struct results *results,
                           struct pbtxt *out);

#endif
