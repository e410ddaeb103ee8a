/* The plan for an ONNX model's inputs: each one's batch axis, sizes and kind of values. It comes
 * from the model's entry in the spec and, where that is silent, from the graph and the names in it.
 * `run`, `check` and `init` all use it. The file and the entry must outlast the plan. */
#ifndef BATCHSWEEP_ONNX_ONNX_PLAN_H
#define BATCHSWEEP_ONNX_ONNX_PLAN_H

#include "common/onnx/dry_run.h"
#include "common/onnx/onnx_file.h"
#include "common/util/json.h"

enum {
    PLAN_NO_AXIS = -1,
    PLAN_BATCH = -1 /* the size of an axis that follows the batch size, or has none yet */
};

/* The dynamic axes of one name, which have one size. */
struct plan_axis {
    const char *name;
    const struct onnx_value *input; /* the first that has it */
    size_t index;                   /* in that input */
    bool is_batch, is_other;        /* whether some batch axis has this name, and some other axis */
    int64_t size;                   /* of those other axes */
    bool assumed;                   /* the plan chose the size */
    const struct plan_axis *terms[2]; /* if it follows other axes: it is their sum, plus `offset` */
    int64_t offset;
    uint64_t bit; /* its mark in a dry run; 0 if there are too many axes */
};

enum plan_values {
    PLAN_REALS,
    PLAN_INTEGERS,  /* below `range`; a divisor has 1 for 0 */
    PLAN_POSITIONS, /* from `first` along the last axis, starting again at `range` */
    PLAN_LISTED,    /* `listed`, repeated to fill each item */
};

struct plan_input {
    const struct onnx_value *declared;
    int batch_axis;
    bool is_constant, has_samples; /* the user gives its values, in `constants` or `inputs` */
    enum plan_values values;
    uint64_t range, first;
    VEC(double) listed;
    bool assumed; /* `listed` is a guess that the user should hear of */
};

/* Start from {0}, and free it after a failure too. */
struct onnx_plan {
    const struct onnx_file *file;
    struct plan_input *inputs; /* in the file's order */
    struct map inputs_by_name;
    VEC(struct plan_axis *) axes;
    struct map axes_by_name;
    int batch_index;     /* the main input's batch axis, and so probably the outputs' */
    int64_t fixed_batch; /* 0 if the model takes any */
    struct dry_run uses; /* what the graph does with the axes */
    struct text remarks; /* what was assumed, as one line; empty if nothing was */
};

/* Finds the batch axes, and reads `batch_dim`, `dims` and `constants` from an entry that has one
 * variant's values. Before finishing, the caller may size more axes, and set `has_samples`. */
bool onnx_plan_start(struct onnx_plan *plan, const struct onnx_file *file, const cJSON *entry,
                     struct error *error);

/* Sizes the remaining axes, and chooses the values. */
bool onnx_plan_finish(struct onnx_plan *plan, struct error *error);
void onnx_plan_free(struct onnx_plan *plan);

/* NULL for an axis that the file fixes. */
struct plan_axis *onnx_plan_axis(const struct onnx_plan *plan, const struct plan_input *input,
                                 size_t axis);
int64_t onnx_plan_size(const struct onnx_plan *plan, const struct plan_input *input, size_t axis);

/* For the plan's own steps: */

/* The input of that name; else an error that starts with the spec's key, and NULL. */
struct plan_input *onnx_plan_input(const struct onnx_plan *plan, const char *key, const char *name,
                                   struct error *error);
void onnx_plan_remark(struct onnx_plan *plan, const char *format, ...) PRINTF_LIKE(2);
/* Remarks on a list of assumptions, such as "height=224", and frees it. */
void onnx_plan_remark_using(struct onnx_plan *plan, struct strings *assumed, const char *remedy);

/* Whether the name contains one of the words, which have spaces between them, in any letter case.
 * ^ and $ stand for the name's ends. */
bool onnx_plan_name_has(const char *name, const char *words);

#endif
