/* The sweep that the user asked for, checked and with defaults applied. A spec owns all that it
 * points to. */
#ifndef BATCHSWEEP_SPEC_SPEC_H
#define BATCHSWEEP_SPEC_SPEC_H

#include "common/records/backend.h"
#include "common/records/strategy.h"
#include "common/util/hash.h"
#include "common/util/map.h"

enum {
    SPEC_MAX_BYTES = 16 << 20,
    SPEC_MAX_DEPTH = 64,
    SPEC_MAX_VALUES = 2000000, /* keys and values in the text */
    SPEC_MAX_MODELS = 100000,
    SPEC_MAX_VARIANTS = 1024,            /* of one model */
    SPEC_MAX_BATCH_SIZES = 4096,         /* of one model */
    SPEC_MAX_CURVES = 1000000,           /* on one device class */
    SPEC_MAX_POINTS = 10000000,          /* that `batch_sizes` ask for, on one device class */
    SPEC_MAX_EXPANDED_BYTES = 256 << 20, /* every variant written out with its defaults */
};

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
    struct strings files;   /* whose content makes the model; absolute, an ONNX file first */
    struct hash settings;   /* what spec_hash_settings has in common for all variants */
};

struct spec {
    char *folder; /* absolute */
    cJSON *json;  /* the whole spec, tidied, with the command line's settings */
    VEC(struct spec_model) models;
    VEC(struct spec_model) canaries; /* none for `false`; several for --health */
    bool canary_named;               /* the built-in one runs on GPUs only */
    struct file_hashes *file_hashes; /* so that a file which many models share is read once */
};

/* The strategies that a spec may name. They belong to the layers above. */
struct spec_strategies {
    strategy_list *measures, *searches;
};

/* What a spec is read with. The pointers are borrowed. */
struct spec_source {
    const char *name;   /* the file, for messages; NULL for a spec that a command line made */
    const char *folder; /* to which its paths are relative */
    struct spec_strategies strategies;
    const cJSON *settings; /* NULL, or checked ones that override the spec's; `dims` are merged */
};

/* Reads a spec's text, in any of the forms in which people save one. After this and the next two,
 * free the spec whatever they return. */
bool spec_parse(const void *bytes, size_t length, const struct spec_source *source,
                struct spec *spec, struct error *error);

/* A spec of ONNX files, or of patterns of them. */
bool spec_from_files(const struct strings *paths, const struct spec_source *source,
                     struct spec *spec, struct error *error);

/* No models, and the canaries that test a device's compute, memory and link to the host. */
bool spec_for_health(const struct spec_source *source, struct spec *spec, struct error *error);

/* Checks and tidies one member of a source's `settings`. Its numbers may be text. */
bool spec_check_setting(cJSON *setting, const struct spec_strategies *strategies,
                        struct error *error);

/* The JSON Schema of a clean spec. The caller owns it. */
cJSON *spec_json_schema(const struct spec_strategies *strategies);

void spec_free(struct spec *spec);

/* The `model` of a probe's `load` request: the entry with one variant's values. The caller owns
 * it. */
cJSON *spec_probe_entry(const struct spec_model *model, const char *variant);

/* Whether the members of a gang communicate, and so each runs the whole batch. */
bool spec_gang_is_linked(const struct spec_model *model, const char *variant);

/* Whether the model brings its own runtime for the backend, through its own probe, a launcher or
 * another interpreter. Then what is installed on the host does not matter. */
bool spec_has_own_runtime(const struct spec_model *model, const char *backend);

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
