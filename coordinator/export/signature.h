/* A model's inputs and outputs as Triton's ONNX Runtime backend sees them.
 *
 * Triton batches requests only if the batch is the first axis of every input and output, and is
 * dynamic. It compares a configuration's outputs exactly with those that ONNX Runtime infers, so a
 * size that the graph fixes must not be written as -1. */
#ifndef BATCHSWEEP_EXPORT_SIGNATURE_H
#define BATCHSWEEP_EXPORT_SIGNATURE_H

#include "common/onnx/onnx_file.h"
#include "common/records/records.h"

struct signature_tensor {
    char *name;
    const char *data_type; /* Triton's name for it; static */
    VEC(int64_t) dims;     /* with the batch axis; -1 for a dynamic one */
};

struct signature_tensors {
    struct signature_tensor *at;
    size_t count, capacity;
};

/* Start from {0}. It owns all that it points to. */
struct signature {
    struct signature_tensors inputs, outputs; /* no outputs unless all their sizes are known */
    char *unbatched; /* why Triton cannot batch its requests; NULL if it can */
    char *padded;    /* the name of an output that was longer in a batch than alone, or NULL */
    char *doubtful;  /* the name of an output whose sizes only the graph gives, or NULL */
};

/* The error says why Triton cannot load the file. Free the signature even then. */
bool signature_read(struct signature *signature, const struct onnx_file *file,
                    const struct curve *curve, const cJSON *settings, struct error *error);

/* Keeps the first reason. */
void signature_set_unbatched(struct signature *signature, const char *format, ...) PRINTF_LIKE(2);

void signature_free(struct signature *signature);

#endif
