/* Every key of a spec. All of it is static. */
#ifndef BATCHSWEEP_SPEC_KEYS_H
#define BATCHSWEEP_SPEC_KEYS_H

#include "common/spec/shape.h"

/* Deprecated, with keys_kind_name: use model_kinds. */
#define KEYS_KIND_COUNT MODEL_KIND_COUNT

/* The top level and a model. They share their `more_keys`, the settings. */
extern const struct shape keys_of_spec, keys_of_model;

/* The key that makes a model one of this kind. */
const char *keys_kind_name(enum model_kind kind);

static inline bool keys_apply(const struct key *key, enum model_kind kind) {
    return !key->models || key->models >> kind & 1U;
}

/* Whether batchsweep itself makes up the model's data, so that it has no precision of its own. */
static inline bool keys_kind_is_built_in(enum model_kind kind) {
    return kind != MODEL_ONNX && kind != MODEL_PYTHON && kind != MODEL_COMMAND;
}

/* Whether `parallel` may be "tensor". A command decides for itself. */
static inline bool keys_kind_shards(enum model_kind kind) {
    return kind == MODEL_MLP || kind == MODEL_COMMAND;
}

#endif
