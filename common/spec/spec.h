/* The sweep that the user asked for, checked and with defaults applied. A spec owns all that it
 * points to. */
#ifndef BATCHSWEEP_SPEC_SPEC_H
#define BATCHSWEEP_SPEC_SPEC_H

#include "common/backend.h"
#include "common/hash.h"
#include "common/strategy.h"

struct spec_model {
    const char *name;
    enum model_kind kind;
    cJSON *entry;             /* tidied, with the top-level defaults; lists are not yet expanded */
    struct strings variants;  /* JSON objects with sorted keys; one at least, perhaps {} */
    struct strings backends;  /* those named, else every built-in one that fits the kind */
    bool backends_named;      /* then one that cannot run is a failure, not left out */
    VEC(int64_t) gpus;        /* ascending */
    VEC(int64_t) batch_sizes; /* ascending and distinct; empty if not given */
    int64_t max_batch_size;
    struct strategy_choice measure, search;
    double latency_budget_ms; /* NAN for none */
    bool per_device;
    const char *baseline; /* "" if not given */
    struct strings device_classes, launcher, command;
    const char *python; /* options.python, the interpreter; NULL if not given */
    bool check_outputs;
    double atol, rtol; /* NAN for the dtype's default */
    double load_timeout_s, point_timeout_s;
    double memory_limit_mb; /* NAN for the worker's share */
};

struct spec {
    char *folder; /* absolute */
    cJSON *json;  /* the whole spec, tidied, with the command line's settings */
    VEC(struct spec_model) models;
    VEC(struct spec_model) canaries; /* none for `false`; several for --health */
    bool canary_named;               /* the built-in one runs on GPUs only */
};

void spec_free(struct spec *spec);

/* The `model` of a probe's `load` request: the entry with one variant's values. The caller owns
 * it. */
cJSON *spec_probe_entry(const struct spec_model *model, const char *variant);

/* Whether the model runs on a class, by `device_classes`. */
bool spec_runs_on(const struct spec_model *model, const char *device_class);

/* Hashes the files that make the model: its ONNX file and external weights, its Python file or
 * its command's files, and its samples. Where they lie plays no part. */
bool spec_hash_content(const struct spec *spec, const struct spec_model *model, struct hash *hash,
                       struct error *error);

/* Hashes the settings that can change one variant's results. Time-outs, the other variants,
 * backends and GPU counts, and the spelling of the spec play no part. */
struct hash spec_hash_settings(const struct spec_model *model, const char *variant);

/* Whether only loading the model tells its runtime's versions: so for a command, a launcher, an
 * interpreter of its own, or a Python model that is named by its module. */
bool spec_is_opaque(const struct spec_model *model);

#endif
