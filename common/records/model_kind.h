/* The kinds of model that a spec can name, and what the rest of the program needs to know of each.
 * Test a property, as in `model_kinds[model->kind].own_probe`, instead of the kind itself. */
#ifndef BATCHSWEEP_RECORDS_MODEL_KIND_H
#define BATCHSWEEP_RECORDS_MODEL_KIND_H

#include <stdbool.h>

enum model_kind {
    MODEL_ONNX,
    MODEL_BMM,
    MODEL_MLP,
    MODEL_ALLREDUCE,
    MODEL_PYTHON,
    MODEL_COMMAND,
    MODEL_COPY,
    MODEL_HUB,
    MODEL_SERVER,
    MODEL_KIND_COUNT
};

struct model_kind_info {
    const char *name;     /* the spec key that makes a model one of this kind */
    const char *dtype;    /* its default precision; NULL if each model has its own */
    bool is_file;         /* the key's value is a file, or a pattern that gives a model per file */
    bool is_command;      /* the key's value is a program and its arguments */
    bool takes_inputs;    /* `dims`, `batch_dim` and `inputs` apply to it */
    bool in_python;       /* Python code builds it: it can train, and be exported to ONNX */
    bool takes_options;   /* it is the user's code, which may read options of its own */
    bool own_probe;       /* it brings its own probe, so its backends are only labels */
    bool tensor_parallel; /* `parallel` may be "tensor" */
    bool linked;          /* a gang's members communicate, whatever `parallel` is */
    bool moves_bytes;     /* it measures bandwidth, and its outputs have no baseline */
};

extern const struct model_kind_info model_kinds[MODEL_KIND_COUNT];

#endif
