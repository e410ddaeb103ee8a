/* Locates values in the last inference's outputs, which are on the host or a GPU. */
#ifndef BATCHSWEEP_ONNX_OUTPUTS_H
#define BATCHSWEEP_ONNX_OUTPUTS_H

#include "worker/probes/onnx/model.h"

struct output_tensor {
    char *data;     /* NULL if the output is empty, or not a tensor of numbers */
    bool is_labels; /* see labels.h; the shape is set, and `bytes` is 0 */
    enum element element;
    size_t rank, bytes;
    int64_t dims[ONNX_MAX_RANK];
};

struct output_place {
    const void *address;
    enum element element;
};

bool outputs_tensor(struct model *model, size_t index, struct output_tensor *tensor,
                    struct reply *reply);

/* Starts the output, and gives the place of each of its values, for the caller to read. */
bool outputs_locate(struct model *model, size_t position, struct output *output,
                    struct output_place places[OUTPUT_MAX_VALUES], struct reply *reply);

/* Sets the reply's `shapes`. An output that cannot be read as numbers counts as empty. */
bool outputs_report_shapes(struct model *model, struct reply *reply);

/* Copies numbers from where a backend keeps its outputs. */
typedef bool outputs_reader(const void *backend, const struct output_place *places, size_t count,
                            double *values, struct reply *reply);

/* Replaces each flat index into an output by the value there. */
bool outputs_values(struct model *model, size_t output, double *indices, size_t count,
                    outputs_reader *read, const void *backend, struct reply *reply);

#endif
