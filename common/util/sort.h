/* Comparisons for qsort and bsearch. */
#ifndef BATCHSWEEP_UTIL_SORT_H
#define BATCHSWEEP_UTIL_SORT_H

#include <stdint.h>
#include <stdlib.h>

/* -1, 0 or 1, as the number `a` is below, equal to or above `b`. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int sort_by_integer(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static inline int sort_by_real(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

/* Sorts the values and drops the repeats. Returns how many are left. */
static inline size_t sort_distinct(int64_t *values, size_t count) {
    size_t kept = 0;
    if (count)
        qsort(values, count, sizeof *values, sort_by_integer);
    for (size_t i = 0; i < count; i++)
        if (!kept || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

#endif
