#include "coordinator/search/auto_scan.h"

#include <math.h>

/* A rise gains this much, plus this many standard errors, on every size up to half its own. */
#define RISE 0.03
#define RISE_ERRORS 1.4
/* A fall loses this much, plus this many standard errors. */
#define FALL 0.035
#define FALL_ERRORS 2.0
/* A doubling that gains less is no longer on the steep part of a curve. */
#define GENTLE_GAIN 0.4
/* The scan goes on while the trend predicts this gain. It takes more for each call of the warm-up,
 * which makes sizes dearer, and on a noisy host, where small gains cannot be measured. */
#define MIN_GAIN 0.005
#define MIN_GAIN_PER_COLD_CALL 0.0005
#define MAX_COLD_CALLS 10
#define MIN_GAIN_DISTURBED 0.02
/* The scan never ends at a size that takes less than this to compile and call once. */
#define CHEAP_SIZE_MS 3

/* The standard error to measure a point to, and the smallest gain to look for. On a slope small
 * gains are expected and worth telling apart; on a plateau only a faster kernel matters. */
#define FIRST_PRECISION 0.02
#define SLOPE_PRECISION 0.0125
#define SLOPE_GAIN 0.01
#define PLATEAU_PRECISION 0.0165
#define PLATEAU_GAIN 0.035

enum {
    PLATEAU_SPAN = 8,        /* a faster kernel is looked for up to this many times the knee */
    SECOND_PLATEAU_SPAN = 4, /* the same once such a kernel has been found */
    PLATEAU_SIZES = 2,       /* sizes past the knee, so that one dip never ends a curve */
    SLOPE_LOOKAHEAD = 3,     /* speculative sizes after a rise */
    MAX_FITTED_POINTS = 32   /* evenly spread, so that a long list of sizes stays cheap to fit */
};

struct scan_point {
    double batch, throughput, samples;
};

struct scan {
    struct search *search;
    struct scan_result *result;
    VEC(struct scan_point) points;
    double best;       /* the highest throughput that was measured */
    size_t halfway;    /* how many points are at most half the latest's size */
    size_t behind;     /* the index of the fastest of those */
    size_t knee, fall; /* the indices of the last rise and the last fall */
    double last_size;  /* of the plateau that starts at the knee */
    bool has_bent;     /* gently, at any knee so far */
};

static double gain_of(const struct scan_point *point, const struct scan_point *from) {
    return point->throughput / from->throughput - 1;
}

static double error_of(const struct scan *scan, const struct scan_point *a,
                       const struct scan_point *b) {
    return scan->result->model.noise * sqrt(1 / a->samples + 1 / b->samples);
}

static bool has_fallen(const struct scan *scan, const struct scan_point *point,
                       const struct scan_point *from) {
    return gain_of(point, from) < -FALL - FALL_ERRORS * error_of(scan, point, from);
}

/* A point that was stopped during its warm-up gets the throughput that it would have settled at. */
static struct scan_point corrected(struct scan_result *result, const struct point *point) {
    double throughput = point->throughput;
    if (point_left_cold(point) && point->kept_first < GOAL_COLD_SAMPLES) {
        noise_model_fit_warmup(&result->model, &result->points);
        throughput *= fmax(result->model.goal.warmup_profile[point->kept_first], 1);
    }
    return (struct scan_point){point->batch, throughput, fmax(point->samples_kept, 1)};
}

/* Whether the gains up to the knee shrank, as they do when a batch shares a fixed cost. */
static bool bends_gently(const struct scan *scan) {
    const struct scan_point *knee = &scan->points.at[scan->knee];
    if (scan->knee < 2)
        return false;
    double earlier = gain_of(knee - 1, knee - 2);
    return earlier < GENTLE_GAIN && gain_of(knee, knee - 1) < earlier;
}

static void step_up(struct scan *scan, struct scan_point next) {
    vec_push(&scan->points, next);
    size_t place = scan->points.count - 1;
    const struct scan_point *at = scan->points.at, *point = &at[place];
    for (; at[scan->halfway].batch <= point->batch / 2; scan->halfway++)
        if (at[scan->halfway].throughput > at[scan->behind].throughput)
            scan->behind = scan->halfway;
    const struct scan_point *behind = &at[scan->behind];
    double gain = gain_of(point, behind), rise = RISE + RISE_ERRORS * error_of(scan, point, behind);
    if (place)
        search_explain(
            scan->search, "batch %.0f is %s rise: %+.1f%% on batch %.0f, where %+.1f%% is needed",
            point->batch, gain > rise ? "a" : "no", 100 * gain, behind->batch, 100 * rise);
    if (!place || gain > rise) {
        /* A rise from a plateau is a faster kernel; a rise from a dip may be the slope again. */
        bool from_plateau =
            point->batch >= 4 * at[scan->knee].batch && !has_fallen(scan, point - 1, behind);
        scan->last_size = point->batch * (from_plateau ? SECOND_PLATEAU_SPAN : PLATEAU_SPAN);
        scan->knee = place;
        scan->has_bent = scan->has_bent || bends_gently(scan);
    }
    if (place && has_fallen(scan, point, point - 1))
        scan->fall = place;
}

/* Throughputs on a fitted line. */
struct trend {
    double here;  /* at the latest size */
    double limit; /* as the batch grows without bound */
    double error; /* of their ratio */
};

/* An item's time is a constant plus a fixed cost shared by the batch: a straight line in 1 / batch.
 * This fits one to the points from `first` on, leaving out the one at `dip`. */
static struct trend fit_trend(const struct scan *scan, size_t first, size_t dip) {
    const struct scan_point *at = scan->points.at, *last = &at[scan->points.count - 1];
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
                          .error = scan->result->model.noise * sqrt(weights / spread)};
}

/* The gain that the trend since the knee, or since a later cliff, predicts for larger sizes. */
static double gain_left(const struct scan *scan) {
    const struct scan_point *at = scan->points.at;
    size_t last = scan->points.count - 1, first = scan->knee, dip = SIZE_MAX;
    /* The size before a gentle knee lies on the plateau's line, and steadies the fit. */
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
    /* The trend must pass the best again, with a margin because slow sizes have few samples. */
    double doubt = FALL_ERRORS * error_of(scan, &at[last], &at[last - 1]);
    return fmin(gain, trend.limit / scan->best - 1 + doubt);
}

static bool has_levelled(struct scan *scan, const struct point *latest) {
    struct noise_model *model = &scan->result->model;
    double call_ms = latest->mean_ms + fmax(latest->compile_ms, 0);
    if (scan->points.count - 1 - scan->knee < PLATEAU_SIZES || latest->batch < scan->last_size) {
        search_explain(
            scan->search,
            "the scan goes on: a plateau must reach batch %.0f, and %d sizes past the last rise",
            scan->last_size, PLATEAU_SIZES);
        return false;
    }
    if (call_ms < CHEAP_SIZE_MS) {
        search_explain(scan->search, "the scan goes on: a call takes only %.2g ms", call_ms);
        return false;
    }
    noise_model_fit_warmup(model, &scan->result->points);
    double gain = gain_left(scan);
    double worthwhile = MIN_GAIN +
                        MIN_GAIN_PER_COLD_CALL * fmin(model->goal.warmup, MAX_COLD_CALLS) +
                        (goal_is_disturbed(&model->goal) ? MIN_GAIN_DISTURBED : 0);
    search_explain(scan->search, "the scan %s: the trend predicts %+.2f%%, where %+.2f%% is needed",
                   gain < worthwhile ? "ends" : "goes on", 100 * gain, 100 * worthwhile);
    return gain < worthwhile;
}

static bool is_rising(const struct scan *scan) {
    return scan->knee + 1 >= scan->points.count;
}

static struct goal goal_of(const struct scan *scan) {
    if (!scan->points.count)
        return (struct goal){.precision = FIRST_PRECISION};
    bool sloping = scan->points.count > 1 && gain_left(scan) > MIN_GAIN;
    struct goal goal = scan->result->model.goal;
    goal.throughput_to_beat = scan->best;
    goal.precision = sloping ? SLOPE_PRECISION : PLATEAU_PRECISION;
    goal.worthwhile_gain = sloping ? SLOPE_GAIN : PLATEAU_GAIN;
    /* After a rise, a single spike could be mistaken for the plateau. */
    goal.min_samples = is_rising(scan) ? 2 : 0;
    return goal;
}

/* On a plateau, only the sizes that are sure to be needed run speculatively. */
static size_t lookahead_of(const struct scan *scan, int64_t batch) {
    if (is_rising(scan))
        return SLOPE_LOOKAHEAD;
    size_t count = 0;
    for (; batch && batch < scan->last_size && count < SEARCH_MAX_SPECULATIVE; count++)
        batch = sizes_after(scan->search->settings, batch);
    return count;
}

static void ask(const struct scan *scan, int64_t batch) {
    const struct search_settings *settings = scan->search->settings;
    struct task_step step = {.batch = batch};
    noise_model_fit_warmup(&scan->result->model, &scan->result->points);
    /* A curve's only size is compared with nothing, and gets an ordinary estimate. */
    if (settings->follows_goals && (scan->points.count || sizes_after(settings, batch)))
        step.goal = goal_of(scan);
    search_ask_scan(scan->search, step, lookahead_of(scan, batch), sizes_after);
}

static const char *replay(struct scan *scan, struct scan_result *result) {
    for (int64_t batch = 0; (batch = sizes_after(scan->search->settings, batch));) {
        const struct point *point = search_take(scan->search, STAGE_SCAN, batch);
        if (!point) {
            ask(scan, batch);
            return NULL;
        }
        if (!point_ran(point)) {
            result->first_failure = point;
            return point_status_names[point->status];
        }
        struct scan_point next = corrected(result, point);
        vec_push(&result->points, (struct point *)point);
        noise_model_add(&result->model, point);
        scan->best = fmax(scan->best, point->throughput);
        step_up(scan, next);
        if (has_levelled(scan, point))
            return "plateau";
    }
    return "exhausted";
}

const char *auto_scan(struct search *search, struct scan_result *result) {
    struct scan scan = {.search = search, .result = result};
    const char *reason = replay(&scan, result);
    free(scan.points.at);
    return reason;
}
