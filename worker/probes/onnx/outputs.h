/* Locates one item's subsampled outputs in the last inference's tensors, on the host or a GPU. */
#ifndef BATCHSWEEP_ONNX_OUTPUTS_H
#define BATCHSWEEP_ONNX_OUTPUTS_H

#include "worker/probes/onnx/model.h"

struct output_tensor {
    char *data; /* NULL if the output is empty, or not a tensor of numbers */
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

#endif
