/* The limits of the output check, as the spec's key `tolerance` gives them. */
#ifndef BATCHSWEEP_RECORDS_TOLERANCE_H
#define BATCHSWEEP_RECORDS_TOLERANCE_H

#include "common/util/json.h"

/* NAN stands for the default, which follows from the dtype. */
struct tolerance {
    bool off;
    double error; /* on a point's `output_error` */
    double atol, rtol;
};

/* From an object that may have the key, in its normalized form. */
struct tolerance tolerance_of(const cJSON *settings);

bool tolerance_equal(const struct tolerance *a, const struct tolerance *b);

#endif
