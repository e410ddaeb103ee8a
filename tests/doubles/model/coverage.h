/* How often the points' intervals hold a model double's true throughput. */
#ifndef BATCHSWEEP_DOUBLES_COVERAGE_H
#define BATCHSWEEP_DOUBLES_COVERAGE_H

#include "tests/doubles/model/model.h"

struct coverage {
    double share;
    double half_width; /* relative, on average */
};

/* Over the points of that many sweeps of the sizes 1 to 32. */
struct coverage coverage_of(struct model model, const char *measure, const char *search,
                            size_t sweeps);

#endif
