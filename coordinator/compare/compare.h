/* What got faster or slower from one set of results to another. */
#ifndef BATCHSWEEP_COMPARE_COMPARE_H
#define BATCHSWEEP_COMPARE_COMPARE_H

#include "common/records/noise.h"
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

enum compare_side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT
};

/* A device whose speed could be compared with its peers'. */
struct compare_device {
    const struct device *device;
    double slowdown; /* its latency over its peers' */
    bool slow;
};

/* Finalized results, and the curves among them to compare. The caller owns it. */
struct compare_input {
    struct results results;
    struct curves curves;
    VEC(struct compare_device) devices;
};

/* Both are ratios. */
struct compare_settings {
    double threshold; /* a smaller change is `same` */
    double spread; /* the standard deviation between processes, and the minimum between devices */
};

/* Records are borrowed from the inputs, and NULL on a side that has none. */
struct change {
    const struct curve *curves[SIDE_COUNT];
    const struct point *points[SIDE_COUNT]; /* a point at the compared batch */
    enum compare_verdict verdict;
    int64_t batch; /* the compared batch; if there is none it is 0, and the figures are NAN */
    double throughputs[SIDE_COUNT];
    double ttft_ms[SIDE_COUNT], tpot_ms[SIDE_COUNT]; /* NAN unless it generates */
    struct estimate estimates[SIDE_COUNT];
    struct noise noises[SIDE_COUNT];
    double speedup;
    double error, freedom;    /* of its logarithm */
    double detectable_change; /* a ratio that would get a verdict four times in five, less 1 */
    double noise;             /* two equal curves differ by less than this ratio 95% of the time */
    struct text note;
};

struct comparison {
    VEC(struct change) changes;         /* in the baseline's order, then the added ones */
    const struct compare_input *inputs; /* borrowed, by side */
    const struct run *shared_run;       /* a run that both sides hold; NULL if there is none */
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
