/* The climb: on until the curve has been flat for three doublings, and has nothing left to gain. */
#include <math.h>

#include "coordinator/search/auto.h"

/* Doubling the batch is a rise if it gains this much, and this many standard errors more. */
#define RISE 0.03
#define RISE_ERRORS 1.4
/* A size has fallen from another if it loses this much, and this many standard errors more. */
#define FALL 0.035
#define FALL_ERRORS 2.0
/* A doubling that gains less is no longer on the steep part of a curve. */
#define GENTLE_GAIN 0.4
/* The climb goes on for a gain of this much, plus this much for each call of a size's warm-up, and
 * this much more on a disturbed host. */
#define GAIN_LEFT 0.005
#define GAIN_LEFT_PER_COLD_CALL 0.0005
#define GAIN_LEFT_DISTURBED 0.02
/* While a call and the compiling for it take less than this, a larger size is as good as free. */
#define CHEAP_SIZE_MS 3

/* What is asked of a point. On a slope small gains are expected, and worth telling apart; on a
 * plateau only a faster kernel is looked for. */
#define FIRST_PRECISION 0.02
#define SLOPE_PRECISION 0.0125
#define SLOPE_GAIN 0.01
#define PLATEAU_PRECISION 0.0165
#define PLATEAU_GAIN 0.035

enum {
    /* How far past the last rise a faster kernel is looked for, and past that of such a kernel. */
    PLATEAU_SPAN = 8,
    SECOND_PLATEAU_SPAN = 4,
    /* One dip never ends a curve, however far apart the listed sizes are. */
    PLATEAU_SIZES = 2,
    SLOPE_GUESSES = 3,
    MAX_COLD_CALLS = 10,
    /* A trend is fitted to this many rungs at most, evenly spread, however many sizes are listed.
     */
    FITTED_RUNGS = 32
};

/* A point as the climb sees it. */
struct rung {
    double batch, throughput, samples;
};

/* Places are indices of rungs. */
struct ladder {
    VEC(struct rung) rungs;
    double noise;
    double best;      /* the highest throughput that was measured */
    size_t halfway;   /* how many rungs are at most half the latest's size */
    size_t behind;    /* the place of the best of those */
    size_t knee;      /* of the last rise */
    size_t fall;      /* of the last fall */
    double last_size; /* of the plateau that starts at the knee */
    bool has_bent;    /* gently, at any knee so far */
};

static double gain_of(const struct rung *rung, const struct rung *from) {
    return rung->throughput / from->throughput - 1;
}

static double error_of(const struct ladder *ladder, const struct rung *a, const struct rung *b) {
    return ladder->noise * sqrt(1 / a->samples + 1 / b->samples);
}

static bool has_fallen(const struct ladder *ladder, const struct rung *rung,
                       const struct rung *from) {
    return gain_of(rung, from) < -FALL - FALL_ERRORS * error_of(ladder, rung, from);
}

/* A point that was left cold counts for what its calls promised. */
static struct rung rung_of(struct survey *survey, const struct point *point) {
    struct rung rung = {point->batch, point->throughput, fmax(point->samples_kept, 1)};
    if (auto_left_cold(point) && point->kept_first < GOAL_COLD_SAMPLES) {
        auto_note_warmup(survey);
        rung.throughput *= fmax(survey->habits.warmup_profile[point->kept_first], 1);
    }
    return rung;
}

/* Whether the rises up to the knee dwindled, as they do where a fixed cost is being shared. */
static bool bends_gently(const struct ladder *ladder) {
    const struct rung *knee = &ladder->rungs.at[ladder->knee];
    if (ladder->knee < 2)
        return false;
    double earlier = gain_of(knee - 1, knee - 2);
    return earlier < GENTLE_GAIN && gain_of(knee, knee - 1) < earlier;
}

static void step_up(struct ladder *ladder, struct rung next) {
    vec_push(&ladder->rungs, next);
    size_t place = ladder->rungs.count - 1;
    const struct rung *at = ladder->rungs.at, *rung = &at[place];
    for (; at[ladder->halfway].batch <= rung->batch / 2; ladder->halfway++)
        if (at[ladder->halfway].throughput > at[ladder->behind].throughput)
            ladder->behind = ladder->halfway;
    const struct rung *behind = &at[ladder->behind];
    if (!place || gain_of(rung, behind) > RISE + RISE_ERRORS * error_of(ladder, rung, behind)) {
        /* A rise from a plateau is the faster kernel; one from a dip may be the slope again. */
        bool from_plateau =
            rung->batch >= 4 * at[ladder->knee].batch && !has_fallen(ladder, rung - 1, behind);
        ladder->last_size = rung->batch * (from_plateau ? SECOND_PLATEAU_SPAN : PLATEAU_SPAN);
        ladder->knee = place;
        ladder->has_bent = ladder->has_bent || bends_gently(ladder);
    }
    if (place && has_fallen(ladder, rung, rung - 1))
        ladder->fall = place;
}

/* Throughputs on a fitted line. */
struct trend {
    double here;  /* at the latest size */
    double limit; /* of an endless batch */
    double error; /* of their ratio */
};

/* An item's time is a constant plus a fixed cost shared by the batch: a straight line in 1 / batch.
 * This fits one to the rungs from `first` on, but for a dip. */
static struct trend fit_trend(const struct ladder *ladder, size_t first, size_t dip) {
    const struct rung *at = ladder->rungs.at, *last = &at[ladder->rungs.count - 1];
    double weights = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
    size_t stride = 1 + (ladder->rungs.count - first) / FITTED_RUNGS;
    for (size_t i = first; i < ladder->rungs.count; i += stride) {
        double weight = i == dip ? 0 : at[i].samples;
        double x = last->batch / at[i].batch, y = 1 / at[i].throughput;
        weights += weight;
        sum_x += weight * x;
        sum_y += weight * y;
        sum_xx += weight * x * x;
        sum_xy += weight * x * y;
    }
    double spread = weights * sum_xx - sum_x * sum_x;
    if (!(spread > 1e-9 * sum_xx))
        return (struct trend){last->throughput, last->throughput, 0};
    double slope = (weights * sum_xy - sum_x * sum_y) / spread;
    double constant = (sum_y - slope * sum_x) / weights;
    return (struct trend){.here = 1 / (constant + slope),
                          .limit = constant > 0 ? 1 / constant : INFINITY,
                          .error = ladder->noise * sqrt(weights / spread)};
}

/* What larger sizes may yet gain, by the trend since the knee or since a later cliff. */
static double gain_left(const struct ladder *ladder) {
    const struct rung *at = ladder->rungs.at;
    size_t last = ladder->rungs.count - 1, first = ladder->knee, dip = SIZE_MAX;
    /* The size before a gentle knee lies on the plateau's line, and steadies it. */
    if (bends_gently(ladder))
        first--;
    if (ladder->fall > ladder->knee) {
        /* The sizes after a fall show the trend, whether it was a dip or a cliff. Until there are
         * two of them, it is a cliff only if the next size stayed down. */
        if (ladder->fall + 2 <= last)
            first = ladder->fall + 1;
        else if (ladder->fall < last && has_fallen(ladder, &at[last], &at[ladder->fall - 1]))
            first = ladder->fall;
        else
            dip = ladder->fall;
    }
    struct trend trend = fit_trend(ladder, first, dip);
    /* After a sharp bend a flat line is expected, and a slope must show above the noise. */
    bool sharp = !ladder->has_bent && first == ladder->knee;
    double gain = trend.limit / trend.here - 1 - (sharp ? trend.error : 0);
    bool past_a_fall =
        first > ladder->knee || has_fallen(ladder, &at[last - 1], &at[ladder->behind]);
    if (!past_a_fall)
        return gain;
    /* The trend must lead above the best again; but losers have few samples, and get the benefit of
     * the doubt. */
    double doubt = FALL_ERRORS * error_of(ladder, &at[last], &at[last - 1]);
    return fmin(gain, trend.limit / ladder->best - 1 + doubt);
}

static bool has_levelled(struct survey *survey, const struct ladder *ladder) {
    size_t last = ladder->rungs.count - 1;
    if (last - ladder->knee < PLATEAU_SIZES || ladder->rungs.at[last].batch < ladder->last_size)
        return false;
    const struct point *point = survey->climbed.at[last];
    if (point->mean_ms + fmax(point->compile_ms, 0) < CHEAP_SIZE_MS)
        return false;
    auto_note_warmup(survey);
    double cold_calls = fmin(survey->habits.warmup, MAX_COLD_CALLS);
    double worthwhile = GAIN_LEFT + GAIN_LEFT_PER_COLD_CALL * cold_calls +
                        (goal_is_disturbed(&survey->habits) ? GAIN_LEFT_DISTURBED : 0);
    return gain_left(ladder) < worthwhile;
}

static bool is_rising(const struct ladder *ladder) {
    return ladder->knee + 1 >= ladder->rungs.count;
}

static struct goal goal_of(const struct ladder *ladder, const struct goal *habits) {
    if (!ladder->rungs.count)
        return (struct goal){.precision = FIRST_PRECISION};
    bool sloping = ladder->rungs.count > 1 && gain_left(ladder) > GAIN_LEFT;
    struct goal goal = *habits;
    goal.throughput_to_beat = ladder->best;
    goal.precision = sloping ? SLOPE_PRECISION : PLATEAU_PRECISION;
    goal.worthwhile_gain = sloping ? SLOPE_GAIN : PLATEAU_GAIN;
    /* After a rise, one spike could pass for the plateau. */
    goal.min_samples = is_rising(ladder) ? 2 : 0;
    return goal;
}

/* On a plateau, only the sizes that are sure to be needed are worth a guess. */
static size_t reach_of(const struct ladder *ladder, const struct search_settings *settings,
                       int64_t batch) {
    if (is_rising(ladder))
        return SLOPE_GUESSES;
    size_t reach = 0;
    for (; batch && batch < ladder->last_size && reach < SEARCH_MAX_GUESSES; reach++)
        batch = sizes_after(settings, batch);
    return reach;
}

static void ask(struct survey *survey, const struct ladder *ladder, int64_t batch) {
    const struct search_settings *settings = survey->search->settings;
    struct climb climb = {.next = sizes_after, .reach = reach_of(ladder, settings, batch)};
    if (survey->climbed.count)
        climb.last = survey->climbed.at[survey->climbed.count - 1];
    auto_note_warmup(survey);
    /* A curve's only size has no rival, and gets an ordinary estimate. */
    if (settings->follows_goals && (climb.last || sizes_after(settings, batch)))
        climb.goal = goal_of(ladder, &survey->habits);
    search_ask_climb(survey->search, &climb, batch);
}

static const char *replay(struct survey *survey, struct ladder *ladder) {
    struct search *search = survey->search;
    for (int64_t batch = 0; (batch = sizes_after(search->settings, batch));) {
        const struct point *point = search_take(search, STAGE_CLIMB, batch);
        if (!point) {
            ask(survey, ladder, batch);
            return NULL;
        }
        if (!point_ran(point)) {
            survey->wall = point;
            return point_status_names[point->status];
        }
        struct rung rung = rung_of(survey, point);
        vec_push(&survey->climbed, (struct point *)point);
        auto_note_noise(survey, point);
        ladder->noise = auto_noise(&survey->habits);
        ladder->best = fmax(ladder->best, point->throughput);
        step_up(ladder, rung);
        if (has_levelled(survey, ladder))
            return "plateau";
    }
    return "exhausted";
}

const char *auto_climb(struct survey *survey) {
    struct ladder ladder = {0};
    const char *reason = replay(survey, &ladder);
    free(ladder.rungs.at);
    return reason;
}
