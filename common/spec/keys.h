/* Every key of a spec, with its shape and its default. The tables are static. */
#ifndef BATCHSWEEP_SPEC_KEYS_H
#define BATCHSWEEP_SPEC_KEYS_H

#include "common/records/backend.h"
#include "common/spec/limits.h"
#include "common/spec/shape.h"

/* The top level and a model. Both have the settings as their `more_keys`. */
extern const struct shape keys_of_spec, keys_of_model;

bool keys_apply(const struct key *key, enum model_kind kind);

/* An entry's value for a setting that has a default. The caller owns the copy. */
cJSON *keys_copy_value(const cJSON *entry, const char *name);
double keys_number(const cJSON *entry, const char *name);

/* Copies each member of `values` into the object: if `replace` is false, only those it lacks. */
void keys_set_all(cJSON *object, const cJSON *values, bool replace);

/* Checks a member that names one built-in backend or a list, and fixes their case. Takes NULL. */
bool keys_normalize_backends(cJSON *member, struct fault *fault);

#endif
