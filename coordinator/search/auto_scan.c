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
    SLOPE_LOOKAHEAD = 3,
    MAX_COLD_CALLS = 10,
    /* A trend is fitted to this many rungs at most, evenly spread, however many sizes are listed.
     */
    MAX_FITTED_POINTS = 32
};

/* A point as the climb sees it. */
struct rung {
    double batch, throughput, samples;
};

/* Places are indices of rungs. */
struct scan {
    VEC(struct rung) points;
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

static double error_of(const struct scan *scan, const struct rung *a, const struct rung *b) {
    return scan->noise * sqrt(1 / a->samples + 1 / b->samples);
}

static bool has_fallen(const struct scan *scan, const struct rung *rung, const struct rung *from) {
    return gain_of(rung, from) < -FALL - FALL_ERRORS * error_of(scan, rung, from);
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
static bool bends_gently(const struct scan *scan) {
    const struct rung *knee = &scan->points.at[scan->knee];
    if (scan->knee < 2)
        return false;
    double earlier = gain_of(knee - 1, knee - 2);
    return earlier < GENTLE_GAIN && gain_of(knee, knee - 1) < earlier;
}

static void step_up(struct scan *scan, struct rung next) {
    vec_push(&scan->points, next);
    size_t place = scan->points.count - 1;
    const struct rung *at = scan->points.at, *rung = &at[place];
    for (; at[scan->halfway].batch <= rung->batch / 2; scan->halfway++)
        if (at[scan->halfway].throughput > at[scan->behind].throughput)
            scan->behind = scan->halfway;
    const struct rung *behind = &at[scan->behind];
    if (!place || gain_of(rung, behind) > RISE + RISE_ERRORS * error_of(scan, rung, behind)) {
        /* A rise from a plateau is the faster kernel; one from a dip may be the slope again. */
        bool from_plateau =
            rung->batch >= 4 * at[scan->knee].batch && !has_fallen(scan, rung - 1, behind);
        scan->last_size = rung->batch * (from_plateau ? SECOND_PLATEAU_SPAN : PLATEAU_SPAN);
        scan->knee = place;
        scan->has_bent = scan->has_bent || bends_gently(scan);
    }
    if (place && has_fallen(scan, rung, rung - 1))
        scan->fall = place;
}

/* Throughputs on a fitted line. */
struct trend {
    double here;  /* at the latest size */
    double limit; /* of an endless batch */
    double error; /* of their ratio */
};

/* An item's time is a constant plus a fixed cost shared by the batch: a straight line in 1 / batch.
 * This fits one to the rungs from `first` on, but for a dip. */
static struct trend fit_trend(const struct scan *scan, size_t first, size_t dip) {
    const struct rung *at = scan->points.at, *last = &at[scan->points.count - 1];
    double weights = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
    size_t stride = 1 + (scan->points.count - first) / MAX_FITTED_POINTS;
    for (size_t i = first; i < scan->points.count; i += stride) {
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
                          .error = scan->noise * sqrt(weights / spread)};
}

/* What larger sizes may yet gain, by the trend since the knee or since a later cliff. */
static double gain_left(const struct scan *scan) {
    const struct rung *at = scan->points.at;
    size_t last = scan->points.count - 1, first = scan->knee, dip = SIZE_MAX;
    /* The size before a gentle knee lies on the plateau's line, and steadies it. */
    if (bends_gently(scan))
        first--;
    if (scan->fall > scan->knee) {
        /* The sizes after a fall show the trend, whether it was a dip or a cliff. Until there are
         * two of them, it is a cliff only if the next size stayed down. */
        if (scan->fall + 2 <= last)
            first = scan->fall + 1;
        else if (scan->fall < last && has_fallen(scan, &at[last], &at[scan->fall - 1]))
            first = scan->fall;
        else
            dip = scan->fall;
    }
    struct trend trend = fit_trend(scan, first, dip);
    /* After a sharp bend a flat line is expected, and a slope must show above the noise. */
    bool sharp = !scan->has_bent && first == scan->knee;
    double gain = trend.limit / trend.here - 1 - (sharp ? trend.error : 0);
    bool past_a_fall = first > scan->knee || has_fallen(scan, &at[last - 1], &at[scan->behind]);
    if (!past_a_fall)
        return gain;
    /* The trend must lead above the best again; but losers have few samples, and get the benefit of
     * the doubt. */
    double doubt = FALL_ERRORS * error_of(scan, &at[last], &at[last - 1]);
    return fmin(gain, trend.limit / scan->best - 1 + doubt);
}

static bool has_levelled(struct survey *survey, const struct scan *scan) {
    size_t last = scan->points.count - 1;
    if (last - scan->knee < PLATEAU_SIZES || scan->points.at[last].batch < scan->last_size)
        return false;
    const struct point *point = survey->climbed.at[last];
    if (point->mean_ms + fmax(point->compile_ms, 0) < CHEAP_SIZE_MS)
        return false;
    auto_note_warmup(survey);
    double cold_calls = fmin(survey->habits.warmup, MAX_COLD_CALLS);
    double worthwhile = GAIN_LEFT + GAIN_LEFT_PER_COLD_CALL * cold_calls +
                        (goal_is_disturbed(&survey->habits) ? GAIN_LEFT_DISTURBED : 0);
    return gain_left(scan) < worthwhile;
}

static bool is_rising(const struct scan *scan) {
    return scan->knee + 1 >= scan->points.count;
}

static struct goal goal_of(const struct scan *scan, const struct goal *habits) {
    if (!scan->points.count)
        return (struct goal){.precision = FIRST_PRECISION};
    bool sloping = scan->points.count > 1 && gain_left(scan) > GAIN_LEFT;
    struct goal goal = *habits;
    goal.throughput_to_beat = scan->best;
    goal.precision = sloping ? SLOPE_PRECISION : PLATEAU_PRECISION;
    goal.worthwhile_gain = sloping ? SLOPE_GAIN : PLATEAU_GAIN;
    /* After a rise, one spike could pass for the plateau. */
    goal.min_samples = is_rising(scan) ? 2 : 0;
    return goal;
}

/* On a plateau, only the sizes that are sure to be needed are worth a guess. */
static size_t reach_of(const struct scan *scan, const struct search_settings *settings,
                       int64_t batch) {
    if (is_rising(scan))
        return SLOPE_LOOKAHEAD;
    size_t reach = 0;
    for (; batch && batch < scan->last_size && reach < SEARCH_MAX_SPECULATIVE; reach++)
        batch = sizes_after(settings, batch);
    return reach;
}

static void ask(struct survey *survey, const struct scan *scan, int64_t batch) {
    const struct search_settings *settings = survey->search->settings;
    struct climb climb = {.next = sizes_after, .reach = reach_of(scan, settings, batch)};
    if (survey->climbed.count)
        climb.last = survey->climbed.at[survey->climbed.count - 1];
    auto_note_warmup(survey);
    /* A curve's only size has no rival, and gets an ordinary estimate. */
    if (settings->follows_goals && (climb.last || sizes_after(settings, batch)))
        climb.goal = goal_of(scan, &survey->habits);
    search_ask_scan(survey->search, &climb, batch);
}

static const char *replay(struct survey *survey, struct scan *scan) {
    struct search *search = survey->search;
    for (int64_t batch = 0; (batch = sizes_after(search->settings, batch));) {
        const struct point *point = search_take(search, STAGE_SCAN, batch);
        if (!point) {
            ask(survey, scan, batch);
            return NULL;
        }
        if (!point_ran(point)) {
            survey->first_failure = point;
            return point_status_names[point->status];
        }
        struct rung rung = rung_of(survey, point);
        vec_push(&survey->climbed, (struct point *)point);
        auto_note_noise(survey, point);
        scan->noise = auto_noise(&survey->habits);
        scan->best = fmax(scan->best, point->throughput);
        step_up(scan, rung);
        if (has_levelled(survey, scan))
            return "plateau";
    }
    return "exhausted";
}

const char *auto_scan(struct survey *survey) {
    struct scan scan = {0};
    const char *reason = replay(survey, &scan);
    free(scan.points.at);
    return reason;
}
