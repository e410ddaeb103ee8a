/* What a curve's variant and settings say, in the forms that analyses group and rank by. */
#ifndef BATCHSWEEP_ANALYSIS_ATTRIBUTES_H
#define BATCHSWEEP_ANALYSIS_ATTRIBUTES_H

#include "common/records/records.h"
#include "common/util/hash.h"

/* It owns its texts, each of which is "" where it does not apply. */
struct curve_attributes {
    char *dtype, *parallel;
    char *dims;              /* as in "height=224 width=224" */
    char *shape;             /* a bmm's, as in "128x64x128" for m, k and n */
    struct hash computation; /* equal for curves that should give equal outputs */
    bool reduces;            /* an allreduce model */
    bool moves_bytes;        /* that, or a copy model */
};

struct curve_attributes attributes_of(const struct curve *curve);
void attributes_free(struct curve_attributes *attributes);

/* The relative error that a correct model shows in this precision; an unknown one is like fp32. */
double attributes_tolerance(const struct curve_attributes *attributes);

enum baseline_claim {
    CLAIM_NAMED,
    CLAIM_DEFAULT,
    CLAIM_BY_ORDER
};

/* The curve's claim to be the baseline, where the spec names `baseline` or "". The least wins. */
enum baseline_claim attributes_baseline_claim(const struct curve *curve, const char *baseline);

#endif
