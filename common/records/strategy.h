/* A schema describes the parameters of a stop strategy or a search. The spec takes its checks, its
 * defaults and its JSON Schema from it. Everything here is static. */
#ifndef BATCHSWEEP_RECORDS_STRATEGY_H
#define BATCHSWEEP_RECORDS_STRATEGY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <strings.h>

enum {
    STRATEGY_MAX_PARAMS = 6,
    GOAL_FEW_SAMPLES = 4,    /* halve the error of one, and outvote a spike */
    GOAL_COLD_SAMPLES = 8,   /* of a warm-up, whose profile a goal holds */
    GOAL_CHEAP_SAMPLES = 500 /* the most that are taken to fill a time, since all are stored */
};

struct strategy_param {
    const char *name;
    bool integer;
    double min, max, fallback;
    const char *help;
};

struct strategy_schema {
    const char *name;
    const char *help;
    struct strategy_param params[STRATEGY_MAX_PARAMS]; /* up to the first without a name */
    /* Optional: says what is wrong with values that are each in range, or returns NULL. */
    const char *(*check)(const double *values);
};

struct strategy_choice {
    const struct strategy_schema *schema;
    double values[STRATEGY_MAX_PARAMS]; /* in the order of the schema's params */
};

/* A family of strategies, the default first; NULL past the last. */
typedef const struct strategy_schema *strategy_list(size_t index);

/* The strategies that a spec may name. They belong to the layers above the spec. */
struct spec_strategies {
    strategy_list *measures, *searches;
};

/* In any letter case; NULL if there is none. */
static inline const struct strategy_schema *strategy_find(strategy_list *list, const char *name) {
    size_t index = 0;
    while (list(index) && strcasecmp(list(index)->name, name) != 0)
        index++;
    return list(index);
}

/* What a search wants from one point, which the stop strategy `auto` follows. {0} asks for an
 * ordinary estimate. It travels from the coordinator to the worker as a list of doubles, so it
 * holds nothing else. */
struct goal {
    /* A point with either minimum is measured by `auto`, whichever stop strategy the spec names. */
    double min_samples; /* kept samples, at least */
    double min_seconds; /* of kept samples, at least */
    double fill_ms;     /* beyond the minimums, a time to fill with samples */
    double precision;   /* the mean's relative standard error that is enough */
    double throughput_to_beat;
    double worthwhile_gain; /* a point may stop once it clearly gains less than this over that */

    /* A point with a budget goes on until its p99 is verified, or cannot be. */
    double budget_ms;
    double earlier_samples, earlier_overruns; /* of the size's other points */

    /* What the curve's other points have shown, which this point can reuse. */
    double noise;  /* a sample's relative standard deviation; 0 if nothing is known */
    double warmup; /* samples to leave out, at least */
    /* Each of the first samples divided by the steady mean; 0 if not known. */
    double warmup_profile[GOAL_COLD_SAMPLES];
};

/* The step of a search that asked for a point, which is stored with it. A size has at most one task
 * in each stage. Only `auto` goes past 0. */
enum {
    STAGE_SCAN,
    STAGE_REFINE,    /* a size between two others, near a budget or a full cache */
    STAGE_VERIFY,    /* enough samples for a p99 */
    STAGE_SUSTAIN,   /* the recommended size, in a sustained run or a fresh probe */
    STAGE_OLD_ROUND, /* up to four rounds, in the files of the first releases */
    STAGE_ROUND = 8, /* from here on, the rounds in which sizes take turns */
    STAGE_PAIR = 24  /* from here on, the turns of curves that compete for a row */
};

static inline bool stage_is_round(int64_t stage) {
    return stage >= STAGE_OLD_ROUND && stage < STAGE_PAIR;
}

#endif
