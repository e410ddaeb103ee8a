/* A dry run follows shapes, and the small tensors that compute them, through a graph. It finds the
 * first place where the inputs' sizes do not fit the weights, and what the inputs' axes are used
 * for. Whatever it cannot follow is unknown from there on, and the unknown fits everything. */
#ifndef BATCHSWEEP_ONNX_DRY_RUN_H
#define BATCHSWEEP_ONNX_DRY_RUN_H

#include <math.h>

#include "common/onnx/onnx_graph.h"

enum {
    DRY_RUN_AXES = 64 /* the bits of a number's `axes` */
};

#define DRY_RUN_UNKNOWN ((struct onnx_number){NAN, 0})

/* Two sizes that should agree and do not. */
struct dry_run_conflict {
    uint64_t place; /* grows along the graph; UINT64_MAX if there is no conflict */
    uint64_t axes;  /* that the sizes depend on */
    bool first_is_larger;
    bool is_remainder; /* the first is no multiple of the second */
};

struct dry_run {
    bool to_the_end; /* else it stops at a conflict */
    struct dry_run_conflict conflict;
    uint64_t batch_axes;         /* used as the batch of a convolution or a recurrent layer */
    uint64_t inner_axes;         /* used as channels, space or time, or summed over by a product */
    uint64_t pinned_axes;        /* that a constant holds to one size */
    uint64_t tied[DRY_RUN_AXES]; /* for each axis, those that must have its size */
    uint64_t steps, checks;      /* nodes so far; comparisons in this node */
    const struct onnx_node *node;
};

/* Forgets the last run. The caller then sets the inputs' tensors, and runs the main block. */
void dry_run_start(struct dry_run *run, const struct onnx_graph *graph, bool to_the_end);
void dry_run_block(struct dry_run *run, const struct onnx_block *block);

/* For the operators' rules. What the current node lacks is an unknown tensor, never NULL. */
const struct onnx_tensor *dry_run_input(const struct dry_run *run, size_t index);
bool dry_run_has_input(const struct dry_run *run, size_t index);
const struct onnx_attribute *dry_run_attribute(const struct dry_run *run, const char *name);
/* An element of an attribute, or the fallback. */
double dry_run_setting(const struct dry_run *run, const char *name, int index, double fallback);
/* A list that old opsets give as an attribute, and new ones as an input; NULL if it is neither. */
const struct onnx_tensor *dry_run_list(const struct dry_run *run, const char *name, size_t input);
void dry_run_set_output(const struct dry_run *run, size_t index, const struct onnx_tensor *tensor);

/* Each records a conflict if it fails. The first returns the better known of the two. */
struct onnx_number dry_run_equal(struct dry_run *run, struct onnx_number a, struct onnx_number b);
void dry_run_at_most(struct dry_run *run, struct onnx_number a, struct onnx_number b);
void dry_run_multiple(struct dry_run *run, struct onnx_number a, struct onnx_number b);

/* The size's one axis; 0 if it mixes several, since that says nothing about each. */
static inline uint64_t dry_run_sole_axis(struct onnx_number size) {
    return size.axes & (size.axes - 1) ? 0 : size.axes;
}

/* An index that may count from the end; -1 if it is unknown or out of range. */
static inline int dry_run_index(double index, int count) {
    return index >= -count && index < count ? (int)(index < 0 ? index + count : index) % count : -1;
}

#endif
