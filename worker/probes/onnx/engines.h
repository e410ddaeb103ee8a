/* The cache of TensorRT engines: a folder for each batch's exact shapes and settings. Engines are
 * built in a private folder that is then renamed, so no worker reads one that is half written.
 * TensorRT's timing cache, of how fast each kernel is, is shared by all sizes in the same way: each
 * build gets a copy, and publishes it by a rename. */
#ifndef BATCHSWEEP_ONNX_ENGINES_H
#define BATCHSWEEP_ONNX_ENGINES_H

#include "worker/probes/onnx/model.h"

/* Start from {0}. It owns the paths. */
struct engines {
    char *cached;    /* the folder's final name */
    char *temporary; /* NULL if the engine is cached already */
    char *timings;   /* the folder of the shared timing cache */
};

/* For the model's current batch. */
bool engines_open(struct engines *engines, const struct model *model, struct reply *reply);

static inline const char *engines_folder(const struct engines *engines) {
    return engines->temporary ? engines->temporary : engines->cached;
}

/* Moves the temporary folder into the cache if the engine was built, and else removes it. */
void engines_close(struct engines *engines, bool built);

#endif
