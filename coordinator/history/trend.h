/* Finds the lasting changes in one curve's levels, night by night. trend.c states the model. */
#ifndef BATCHSWEEP_HISTORY_TREND_H
#define BATCHSWEEP_HISTORY_TREND_H

#include <stdbool.h>
#include <stddef.h>

enum {
    TREND_LASTING = 3, /* the fewest nights that make a level */
    TREND_MIN_NIGHTS = 2 * TREND_LASTING,
    TREND_MAX_CHANGES = 24
};

enum trend_verdict {
    TREND_STEADY,
    TREND_SLOWER,
    TREND_FASTER
};

/* By verdict; ends in NULL. */
extern const char *const trend_verdict_names[];

struct trend_night {
    double time, level; /* given; the level is positive, or NAN if the night has none */
    bool failed;        /* given; it has no level because nothing worked */
    double fitted;      /* NAN unless the night was part of the fit */
    bool outlier;
};

/* Nights are given by their index. */
struct trend_change {
    bool is_drift;
    double ratio;         /* the level after it over the level before; 0 for a lasting failure */
    size_t first, last;   /* the nights on which the level moved; the same one for a step */
    size_t after, latest; /* allowing for the noise, it began after one night and by the other */
};

struct trend {
    enum trend_verdict verdict;
    bool judged;                      /* false if there are too few nights */
    double first_level, latest_level; /* NAN if no night has a level */
    double noise; /* the relative standard deviation between nights; NAN unless judged */
    struct trend_change changes[TREND_MAX_CHANGES + 1]; /* by their first night */
    size_t change_count;
    size_t decisive; /* unless it is steady, the largest change behind the verdict */
    size_t failing;  /* how many nights failed since the last one with a level */
};

/* The nights are in order of time. Levels that differ by less than `threshold`, such as 0.03, are
 * steady. */
struct trend trend_find(struct trend_night *nights, size_t count, double threshold);

#endif
