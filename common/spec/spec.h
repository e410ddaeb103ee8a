/* The sweep that the user asked for, checked and with defaults applied. A spec owns all that it
 * points to. */
#ifndef BATCHSWEEP_SPEC_SPEC_H
#define BATCHSWEEP_SPEC_SPEC_H

#include "common/spec/content.h"
#include "common/spec/fingerprint.h"
#include "common/spec/limits.h"
#include "common/spec/model.h"
#include "common/spec/schema.h"

struct spec {
    char *folder; /* absolute */
    cJSON *json;  /* the whole spec, normalized, with the command line's settings */
    struct spec_models models;
    struct spec_models canaries; /* none for `false`; several for --health */
    bool canary_named;           /* if not, the built-in one runs, on GPUs only */
    struct file_cache *file_cache;
};

/* What reading a spec does about its hub models. */
enum spec_fetching {
    SPEC_FETCH_NOTHING,
    SPEC_FETCH_ALL, /* one that cannot be had is an error */
    SPEC_FETCH_ANY, /* it is `unavailable`, unless it is the only model */
};

/* Where a spec comes from. The pointers are borrowed. */
struct spec_source {
    const char *name;   /* the file, for messages; NULL for a spec made from a command line */
    const char *folder; /* its paths are relative to this */
    struct spec_strategies strategies;
    const cJSON *settings; /* from flags, or NULL. They override the spec's, but `dims` merge. */
    enum spec_fetching fetching;
};

/* Reads a spec's text. After this and the next two, free the spec whatever they return. */
bool spec_parse(const void *bytes, size_t length, const struct spec_source *source,
                struct spec *spec, struct error *error);

/* A spec of the models that a command line names, in any of the forms of operand.h. */
bool spec_from_operands(const struct strings *operands, const struct spec_source *source,
                        struct spec *spec, struct error *error);

/* A spec without models, whose canaries test a device's compute, memory and link to the host. */
bool spec_for_health(const struct spec_source *source, struct spec *spec, struct error *error);

/* Checks and normalizes one member of a source's `settings`. Its numbers may be text. */
bool spec_check_setting(cJSON *setting, const struct spec_strategies *strategies,
                        struct error *error);

void spec_free(struct spec *spec);

#endif
