/* What got faster or slower from one set of results to another. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_H
#define BATCHSWEEP_COMPARE_COMPARE_H

#include "coordinator/analysis/current.h"

enum compare_verdict {
    COMPARE_SAME,
    COMPARE_FASTER,
    COMPARE_SLOWER,
    COMPARE_BROKEN,
    COMPARE_ADDED,
    COMPARE_MISSING
};

/* By verdict; ends in NULL. */
extern const char *const compare_verdict_names[];

/* Indexes whatever there are two of. */
enum compare_side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT
};

/* Settled results, and those of their curves that are to be judged. */
struct compare_input {
    struct results results;
    struct curves curves;
};

/* Both are ratios. */
struct compare_settings {
    double threshold; /* a smaller change is `same` */
    double spread;    /* the standard deviation between processes, and the least between cards */
};

/* Records are borrowed from the inputs, and NULL on a side that has none. */
struct change {
    const struct curve *curves[SIDE_COUNT];
    const struct point *points[SIDE_COUNT]; /* one of those that were compared */
    enum compare_verdict verdict;
    int64_t batch; /* at which they were compared; 0 if they were not, and the rest is then NAN */
    double throughputs[SIDE_COUNT];
    double speedup;
    double noise; /* by how much one of two equal curves leads at most, 19 times in 20 */
    struct text note;
};

/* Something that the two sides measured with, and that is not the same. */
struct difference {
    char *device_class, *what;
    char *values[SIDE_COUNT];
};

struct comparison {
    VEC(struct change) changes; /* in the baseline's order, then the added ones */
    VEC(struct difference) differences;
    const struct run *shared_run; /* one that both sides hold; NULL if there is none */
};

void compare_make(const struct compare_input inputs[SIDE_COUNT],
                  const struct compare_settings *settings, struct comparison *comparison);
void compare_free(struct comparison *comparison);

static inline bool compare_is_finding(enum compare_verdict verdict) {
    return verdict == COMPARE_SLOWER || verdict == COMPARE_BROKEN || verdict == COMPARE_MISSING;
}

/* The curve that gives a change its identity. */
static inline const struct curve *compare_subject(const struct change *change) {
    return change->curves[change->curves[SIDE_BASE] ? SIDE_BASE : SIDE_NEW];
}

#endif
