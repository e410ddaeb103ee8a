/* A bare loop around a library's call: `bare_LIBRARY WAY BATCH M K N`. For each count on its input,
 * it makes that many calls between two clock reads, and prints their mean in ms. */
#ifndef BATCHSWEEP_BENCH_PROBES_BARE_H
#define BATCHSWEEP_BENCH_PROBES_BARE_H

#include <stdbool.h>
#include <stddef.h>

/* [batch,m,k] x [batch,k,n], in fp32. */
struct problem {
    const char *way;
    int batch, m, k, n;
    float *a, *b, *c;
    void *library; /* what bare_start set up; it lasts as long as the process */
};

/* Each library's file defines these. */
bool bare_start(struct problem *problem);
bool bare_call(const struct problem *problem);

static inline bool bare_splits(const struct problem *problem) {
    return problem->way[0] == 's';
}

/* Multiplies each item of the batch; in the way "split", on all the program's threads. */
static inline bool bare_each(const struct problem *problem,
                             bool (*multiply)(const struct problem *problem, size_t item)) {
    int failures = 0;
    if (!bare_splits(problem)) {
        for (int i = 0; i < problem->batch; i++)
            failures += !multiply(problem, (size_t)i);
        return !failures;
    }
#ifdef _OPENMP
#pragma omp parallel for reduction(+ : failures)
#endif
    for (int i = 0; i < problem->batch; i++)
        failures += !multiply(problem, (size_t)i);
    return !failures;
}

#endif
