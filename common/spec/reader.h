/* The steps that turn a tidied entry into a model, and what they share. Each fills in its own
 * fields of a model whose `entry` and `kind` are set. Pointers are borrowed. */
#ifndef BATCHSWEEP_SPEC_READER_H
#define BATCHSWEEP_SPEC_READER_H

#include "common/spec/keys.h"

struct reader {
    const struct spec_source *source;
    struct spec *spec;
    struct fault fault;
    cJSON *fallbacks;             /* the settings' own defaults */
    double curves, points, bytes; /* so far, for the limits */
};

struct file_hashes {
    struct map by_path; /* to the strings below */
    struct strings hashes;
};

/* backends.c. A model's own names must fit it; of the top level's, it takes those that do. */
bool backends_tidy(cJSON *names, struct fault *fault);
bool backends_any_fits(const cJSON *names, enum model_kind kind);
bool backends_read(struct spec_model *model, cJSON *own, struct reader *reader);
bool backends_check_baseline(struct reader *reader);

/* variants.c */
bool variants_read(struct spec_model *model, struct reader *reader);

/* sources.c */
bool sources_is_regular(const char *path);
/* A pattern's matches are relative to the folder, unless it is absolute. */
bool sources_match(const cJSON *pattern, const char *key, struct strings *paths,
                   struct reader *reader);
/* Checks that the model's files exist, and lists them. Returns an object, which the caller owns, of
 * what tells the model apart besides those files' content; or NULL and a fault. */
cJSON *sources_read(struct spec_model *model, struct reader *reader);

/* fingerprint.c. It adds to `identity`, which is what sources_read returned. */
struct hash fingerprint_settings(const struct spec_model *model, cJSON *identity,
                                 const struct reader *reader);

/* model.c. `own` is the entry as the user wrote it. */
bool model_read(struct spec_model *model, cJSON *own, struct reader *reader);
void model_free(struct spec_model *model);

/* names.c. Refuses a name that is given twice, and makes up distinct ones for the rest. The
 * matches of a named pattern hold that name as NAMES_PREFIX. */
#define NAMES_PREFIX "name_prefix"
bool names_assign(struct reader *reader);

/* canary.c. Lists of entries that the caller owns. */
cJSON *canary_built_in(bool for_health);
/* Makes an entry measure the same on every device. */
void canary_constrain(cJSON *entry);

#endif
