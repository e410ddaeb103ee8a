/* The shapes of a model's outputs. Files often leave out an output's axes, or give a name to one
 * that the graph fixes. A runtime infers those, and so does a dry run here. */
#ifndef BATCHSWEEP_ONNX_OUTPUT_SHAPES_H
#define BATCHSWEEP_ONNX_OUTPUT_SHAPES_H

#include "common/onnx/onnx_plan.h"

enum output_axis_kind {
    OUTPUT_AXIS_DECLARED, /* the file, or a runtime, gives its size */
    OUTPUT_AXIS_INFERRED, /* only the graph does */
    OUTPUT_AXIS_BATCH,
    OUTPUT_AXIS_VARIES, /* with the inputs, but it is not the batch */
    OUTPUT_AXIS_UNKNOWN
};

struct output_axes {
    bool ranked; /* by the file or by the graph */
    size_t count;
    struct output_axis {
        enum output_axis_kind kind;
        int64_t size; /* -1 unless it is declared or inferred */
    } at[ONNX_MAX_RANK];
};

/* The axes of each of the file's outputs, for a plan that was started. The caller frees them. */
struct output_axes *output_shapes_find(struct onnx_plan *plan);

#endif
