/* A model's inputs: the shape of each, and the values that fill it at a batch size. */
#ifndef BATCHSWEEP_INPUTS_INPUT_H
#define BATCHSWEEP_INPUTS_INPUT_H

#include "common/onnx/onnx_plan.h"
#include "worker/probes/inputs/generator.h"
#include "worker/probes/inputs/samples/array.h"

struct input {
    const struct onnx_value *declared; /* borrowed from the file */
    struct plan_input *plan;           /* borrowed */
    enum element element;
    int batch_axis;
    size_t rank;
    int64_t dims[ONNX_MAX_RANK];
    uint64_t range; /* the plan's, within what the type holds */
    struct stream stream;
    struct strings strings; /* generated ones */
    struct array sample;    /* the user's values, if any */
};

struct input_list {
    struct input *at;
    size_t count;
    struct map by_name;
    size_t items;       /* how many different items a batch draws from */
    size_t check_items; /* if not 0, so many of the last are the output check's, and only its */
    const struct item_order *order; /* borrowed during an `infer` request, else NULL */
};

/* One input at one batch size. Sizes saturate at SIZE_MAX. */
struct input_tensor {
    const struct input *input;
    int64_t dims[ONNX_MAX_RANK];
    size_t batch, items; /* both 1 without a batch axis */
    size_t first_item;   /* of the samples */
    size_t inner;        /* elements of the axes after the batch axis */
    size_t item_elements, elements, bytes;
    const struct item_order *order;
};

/* Lists the inputs of a plan that has been started. Free the list after a failure too. */
bool input_list_read(struct input_list *inputs, struct onnx_plan *plan, struct reply *reply);
void input_list_free(struct input_list *inputs);

/* The quoted names, for a message. The caller frees them. */
char *input_list_names(const struct input_list *inputs);

/* Takes the sizes and values from the finished plan. */
bool input_finish(struct input *input, const struct onnx_plan *plan, struct reply *reply);

struct input_tensor input_tensor(const struct input_list *inputs, size_t index, size_t batch);

/* Writes `count` of the tensor's elements, from `first` on, so that it can be built in chunks. */
void input_fill(const struct input_tensor *tensor, size_t first, size_t count, void *out);

/* A number that is alike for like inputs, even if they are rounded or have other names or another
 * order. docs/probes.md defines it. */
double input_list_digest(const struct input_list *inputs);

#endif
