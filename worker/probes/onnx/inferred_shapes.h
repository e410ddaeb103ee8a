/* The outputs' shapes as ONNX Runtime infers them, which a Triton configuration must repeat. */
#ifndef BATCHSWEEP_ONNX_INFERRED_SHAPES_H
#define BATCHSWEEP_ONNX_INFERRED_SHAPES_H

#include "worker/probes/onnx/model.h"

/* If the file leaves a size open, adds the note `output_shapes`: a list for each output, with -1
 * for a dynamic axis. The session must be open. */
void inferred_shapes_note(struct model *model, struct reply *reply);

#endif
