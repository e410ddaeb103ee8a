/* A variant is one combination of the settings that a spec sweeps, such as fp16 with
 * sequence_length=128. Each such setting is an axis, and `variant_axes` lists them all. Code that
 * labels, filters, groups or exports variants loops over that table instead of naming axes. */
#ifndef BATCHSWEEP_RECORDS_VARIANT_H
#define BATCHSWEEP_RECORDS_VARIANT_H

#include "common/util/json.h"

/* In the order in which a label shows them. */
enum variant_axis {
    VARIANT_DTYPE,
    VARIANT_DIMS,
    VARIANT_PARALLEL,
    VARIANT_MODE,
    VARIANT_GENERATE,
    VARIANT_OPTIONS,
    VARIANT_AXIS_COUNT
};

struct variant_axis_info {
    const char *name;     /* its key in JSON, and its column in tables and filters */
    const char *key;      /* the spec's key that lists its values */
    const char *suffix;   /* follows its value in a label, as in "tensor-parallel" */
    bool competes;        /* its values compete for one recommendation; else each gets a row */
    bool changes_outputs; /* the output check must not compare curves that differ in it */
    const char *implied;  /* the value that has the same fingerprint as none; may be NULL */
    bool appended;        /* in CSV it comes last, since scripts may count the earlier columns */
};

extern const struct variant_axis_info variant_axes[VARIANT_AXIS_COUNT];

/* An axis has one value without a name, as `dtype` does, or several named ones, as `dims` does. */
struct variant_value {
    enum variant_axis axis;
    const char *name;  /* or NULL */
    const char *word;  /* NULL unless the value is text */
    const cJSON *json; /* may be NULL if there is a word */
};

/* Start from {0}. Its texts are borrowed, or point into `parsed`. */
struct variant {
    struct variant_value *at;
    size_t count, capacity;
    cJSON *parsed;
};

/* Appends a JSON value. Except for an option, any but a string or a number is ignored. */
void variant_add(struct variant *variant, enum variant_axis axis, const char *name,
                 const cJSON *value);
/* Removes all the values of an axis. */
void variant_drop(struct variant *variant, enum variant_axis axis);
void variant_free(struct variant *variant);

/* From and to the stored form, a JSON object with sorted keys. Parsing skips what it does not know.
 * Callers free() every `char *` that they get, here and below. */
struct variant variant_parse(const char *json);
char *variant_print(const struct variant *variant);

/* One axis as a table's cell, such as "tensor" or "height=224 width=224"; "" if it has no value. */
char *variant_cell(const struct variant *variant, enum variant_axis axis);

/* A stored variant as a label, such as "fp16 sequence_length=128 tensor-parallel"; "" for {}. */
char *variant_label(const char *json);

#endif
