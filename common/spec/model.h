/* One model of a spec, with its settings read into types. It owns all that it points to. */
#ifndef BATCHSWEEP_SPEC_MODEL_H
#define BATCHSWEEP_SPEC_MODEL_H

#include "common/records/backend.h"
#include "common/records/budget.h"
#include "common/records/strategy.h"
#include "common/records/tolerance.h"
#include "common/util/hash.h"

struct fault;

/* A variant and a backend that the model is measured with. The texts belong to the model. */
struct spec_curve {
    const char *variant, *backend;
    int64_t backend_order, options_order;
    size_t slot;      /* the same for curves that differ only in backend and options */
    bool converted;   /* it runs a file that batchsweep makes from the model */
    bool source_only; /* not asked for, but the converted ones are compared with it */
};

struct spec_model {
    const char *name;
    enum model_kind kind;
    cJSON *entry;            /* normalized, with the top-level defaults; lists are not expanded */
    struct strings variants; /* as variant_print gives them: those of `curves` */
    struct strings backends; /* those named, else every built-in one that fits the kind */
    bool backends_named;     /* if so, one that cannot run fails instead of being left out */
    VEC(struct spec_curve) curves; /* by slot; those that are source_only come last */
    VEC(int64_t) gpus;             /* ascending */
    VEC(int64_t) batch_sizes;      /* ascending and distinct; empty if not given */
    int64_t max_batch_size;
    struct strategy_choice measure, search;
    struct budget budget;
    bool per_device;
    const char *baseline; /* "" if not given */
    struct strings device_classes, launcher, command;
    const char *python; /* options.python, the interpreter; NULL if not given */
    struct tolerance tolerance;
    double load_timeout_s, point_timeout_s;
    double memory_limit_mb; /* NAN for the worker's share */
    struct strings files;   /* the files that it is made of; absolute, an ONNX file first */
    struct strings named_inputs, doubtful_files; /* more of a command's: see file_use.h */
    char *identity; /* the settings that all its variants share, as text to hash */
    bool trains, generates;
    bool default_lengths;       /* the spec left out a length of `generate` */
    bool exported;              /* it is built in Python, and has an ONNX backend */
    bool convertible;           /* it is an fp32 .onnx file */
    struct strings input_names; /* an ONNX file's */
    char *unavailable;          /* why a hub model could not be fetched; else NULL */
    const char *group;          /* NULL if it is in none; see groups.h for the next two */
    size_t group_source;        /* the index of the group's source among the spec's models */
    int64_t member_order;
};

struct spec_models {
    struct spec_model *at;
    size_t count, capacity;
};

/* Given `kind` and `entry`, fills in all but `name`, the files and `identity`. `written` is the
 * entry without defaults. Adds the entry's size, once per variant, to *expanded_bytes. */
bool model_read(struct spec_model *model, cJSON *written, const struct spec_strategies *strategies,
                double *expanded_bytes, struct fault *fault);
void model_free(struct spec_model *model);

/* From a stored curve's `settings`: only the sizes, the search, the budget, the tolerance and the
 * limits of time and memory. Free it with model_free. */
struct spec_model model_of_stored_entry(const char *settings, strategy_list *searches);

/* Whether both have the same sizes, search and budget. */
bool model_searches_alike(const struct spec_model *a, const struct spec_model *b);

/* The entry with one variant's values, for a probe's `load` request. The caller owns it. */
cJSON *spec_probe_entry(const struct spec_model *model, const char *variant);

/* Whether the model brings its own runtime for the backend, through its own probe, a launcher or
 * another interpreter. If so, what is installed on the host does not matter. */
bool spec_has_own_runtime(const struct spec_model *model, const char *backend);

/* Whether a backend that answers `unsupported` is left out, instead of failing. The runtimes of an
 * exported model, and the files of a group, differ in their precisions, so there this holds for
 * named backends too. */
static inline bool spec_may_leave_out(const struct spec_model *model) {
    return !model->backends_named || model->exported || model->group;
}

/* Whether the model must be loaded to learn its versions. That is so if it has its own probe,
 * launcher or interpreter, for a Python model that is named by its module, a hub model and a
 * server. */
bool spec_is_opaque(const struct spec_model *model);

/* Whether the model's `device_classes` allow this class. */
bool spec_runs_on(const struct spec_model *model, const char *device_class);

#endif
