/* Random models in the families of curves that real ones have. */
#ifndef BATCHSWEEP_BENCH_POPULATION_H
#define BATCHSWEEP_BENCH_POPULATION_H

#include "tests/doubles/model/model.h"

/* The benchmarks' first seed. Tune on others, so that their figures stay honest. */
#define POPULATION_SEED 20261226

enum family {
    FAMILY_PLATEAU,
    FAMILY_FLAT,
    FAMILY_CLIFF,
    FAMILY_DIP,
    FAMILY_KERNEL,
    FAMILY_EARLY_OOM,
    FAMILY_COUNT
};

extern const char *const family_names[FAMILY_COUNT];

struct range {
    double low, high;
};

/* Ranges are drawn from evenly in the logarithm, unless it says otherwise. */
struct population {
    const char *name;
    struct range knee, sharpness, kernel_gain, loss;
    bool even_noise; /* evenly from 0.3% to 6%, so mostly high */
    double correlation;
    double spiky_share;
    struct range spike_rate;
    double slow_call_share, decay_share, fixed_cold_share;
    struct range slow_call, decay_excess, decay_calls;
};

/* The main one first; NULL past the last. */
const struct population *population_at(size_t index);

struct model population_draw(const struct population *population, enum family family,
                             uint64_t *seed);

#endif
