/* What a curve's stored variant and settings say, in the forms that analyses group and rank by. */
#ifndef BATCHSWEEP_ANALYSIS_ATTRIBUTES_H
#define BATCHSWEEP_ANALYSIS_ATTRIBUTES_H

#include "common/records/dtype.h"
#include "common/records/records.h"
#include "common/util/hash.h"
#include "coordinator/analysis/generation.h"

/* It owns its texts, each of which is "" where it does not apply. */
struct curve_attributes {
    /* The variant_cell of each of `variant_axes`. The dtype is the one that the probe reported. */
    char *axes[VARIANT_AXIS_COUNT];
    char *row_label; /* the axes that get a row each, joined, as in "height=224 width=224" */
    char *shape;     /* a bmm's, as in "128x64x128" for m, k and n */
    struct lengths lengths;
    const struct dtype *precision;
    struct hash computation; /* equal for curves that should give equal outputs */
    bool is_plain;           /* it is the model as it is: not converted, cast or compiled */
    bool tolerance_off;      /* the spec has `"tolerance": false` */
    bool is_server;          /* a server model */
    bool reduces;            /* an allreduce model */
    bool moves_bytes;        /* an allreduce or copy model */
};

struct curve_attributes attributes_of(const struct curve *curve);
void attributes_free(struct curve_attributes *attributes);

/* Why a curve's backend could be the baseline, the strongest reason first. */
enum baseline_priority {
    BASELINE_NAMED,
    BASELINE_DEFAULT,
    BASELINE_BY_ORDER
};

/* `named` is the spec's `baseline`, or "". */
enum baseline_priority attributes_baseline_priority(const struct curve *curve, const char *named);

#endif
