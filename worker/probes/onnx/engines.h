/* The cache of TensorRT engines: a folder for each batch's exact shapes and settings. Engines are
 * built in a private folder that is then renamed, so no worker reads one that is half written. */
#ifndef BATCHSWEEP_ONNX_ENGINES_H
#define BATCHSWEEP_ONNX_ENGINES_H

#include "worker/probes/onnx/model.h"

/* Start from {0}. It owns both paths. */
struct engines {
    char *cached; /* the folder's lasting name */
    char *draft;  /* NULL if that exists already */
};

/* For the model's current batch. */
bool engines_open(struct engines *engines, const struct model *model, struct reply *reply);

static inline const char *engines_folder(const struct engines *engines) {
    return engines->draft ? engines->draft : engines->cached;
}

/* Publishes a draft that was built, and removes one that was not. */
void engines_close(struct engines *engines, bool built);

#endif
