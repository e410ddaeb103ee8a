/* Canaries: small models that every device runs, so that slow devices stand out. */
#ifndef BATCHSWEEP_SPEC_CANARY_H
#define BATCHSWEEP_SPEC_CANARY_H

#include "common/util/json.h"

/* A list of entries, which the caller owns. */
cJSON *canary_built_in(bool for_health);

/* Makes an entry measure the same points on every device. */
void canary_constrain(cJSON *entry);

#endif
