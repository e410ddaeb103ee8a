/* The value of --mix: which of a model's rows its requests are like, and in what shares. */
#ifndef BATCHSWEEP_CAPACITY_MIX_H
#define BATCHSWEEP_CAPACITY_MIX_H

#include "common/util/text.h"
#include "coordinator/capacity/traffic.h"

/* Start from {0}, which is no mix. A name is words of a row's label, as "sequence_length=128", or
 * only their values, as "128". */
struct mix {
    struct strings names;
    double weights[TRAFFIC_MAX_SHAPES]; /* positive, one for each name */
};

/* Adds "NAME:WEIGHT,NAME:WEIGHT". Free the names even if this fails. */
bool mix_add(struct mix *mix, const char *text, struct error *error);

bool mix_name_matches(const char *name, const char *row_label);

#endif
