/* How each ONNX operator's output shape follows from its inputs, for a dry run. */
#ifndef BATCHSWEEP_ONNX_ONNX_OPERATORS_H
#define BATCHSWEEP_ONNX_ONNX_OPERATORS_H

#include "common/onnx/dry_run.h"

struct onnx_operator {
    const char *names; /* each between spaces */
    /* Fills the first output `y`, which starts unknown, and returns whether to keep it. `x` is the
     * first input. */
    bool (*infer)(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y);
    int variant; /* tells apart operators that share `infer` */
};

/* The tables, each up to a row without names: operators that compute, that move elements, and that
 * have weights. */
extern const struct onnx_operator onnx_operators_elementwise[], onnx_operators_layout[],
    onnx_operators_layers[];

/* NULL if no table has it. */
const struct onnx_operator *onnx_operators_find(const char *name);

/* Appends an axis. A tensor with too many becomes unranked. */
void onnx_operators_add_axis(struct onnx_tensor *tensor, struct onnx_number size);

/* The shape alone, without elements or positions. */
struct onnx_tensor onnx_operators_shape(const struct onnx_tensor *tensor);

/* Widens `shape` by NumPy's rule; false if either is unranked. */
bool onnx_operators_broadcast(struct dry_run *run, struct onnx_tensor *shape,
                              const struct onnx_tensor *other);

#endif
