#include "coordinator/search/auto_scan.h"

#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"
#include "coordinator/search/auto_warmup.h"

/* A knee that gained less than this is part of a gentle bend, where more small gains follow. */
#define GENTLE_GAIN 0.2
/* Past the plateau's span only a faster kernel matters, and those gain a fifth or more. */
#define KERNEL_GAIN 0.15
/* The error to measure a size to on a slope. On a plateau the tolerance is enough. */
#define SLOPE_PRECISION 0.015
/* A generation's scan ends at a size whose mean times are this far over the budget. */
#define FAR_OVER_BUDGET 1.25

enum {
    PLATEAU_SPAN = 8,    /* a plateau reaches this many times the knee, as the reference's does */
    CHEAP_CALL_MS = 100, /* and goes on while a few calls take only a fraction of a second */
};

struct size {
    double batch, ms, samples;
    const struct point *point;
};

struct scan {
    struct search *search;
    struct scan_result *result;
    VEC(struct size) sizes; /* those that ran, ascending */
    struct size best;
    double noise, noise_weight;
    double drift;       /* the largest that a spot check has shown */
    double sampling_ms; /* since the first size */
    double reach;       /* the size that the plateau must get to */
    /* Indices of sizes: */
    size_t half;       /* the largest that is at most half the latest */
    size_t behind;     /* the fastest up to there */
    size_t knee, fall; /* the last rise and the last fall */
};

static const struct size *latest_of(const struct scan *scan) {
    return &scan->sizes.at[scan->sizes.count - 1];
}

static double throughput_of(const struct size *size) {
    return 1000 * size->batch / size->ms;
}

static double gain_of(const struct size *size, const struct size *from) {
    return throughput_of(size) / throughput_of(from) - 1;
}

static double error_of(const struct scan *scan, const struct size *a, const struct size *b) {
    return scan->noise * sqrt(1 / a->samples + 1 / b->samples);
}

/* The least gain from one size to another that is a rise, or loss that is a fall. */
static double clear_step(const struct scan *scan, const struct size *a, const struct size *b) {
    return RECOMMEND_TOLERANCE + NOISE_CLEAR * error_of(scan, a, b) + scan->drift;
}

/* Earlier sizes count for a limited number of samples, so that the noise may change with size. */
static void learn_noise(struct scan *scan, const struct point *point) {
    double weight = fmin(point->samples_kept - 1.0, 4 * STATS_KNOWN_WEIGHT);
    double variance = pow(point->stdev_ms / point->mean_ms, 2), earlier = scan->noise_weight;
    if (weight <= 0 || !isfinite(variance))
        return;
    variance = (earlier * scan->noise * scan->noise + weight * variance) / (earlier + weight);
    scan->noise = fmax(sqrt(variance), NOISE_MIN_ERROR);
    scan->noise_weight = fmin(earlier + weight, 4 * STATS_KNOWN_WEIGHT);
}

static void add_size(struct scan *scan, const struct point *point, size_t place) {
    struct size size = {point->batch, 1000 * point->batch / point->throughput,
                        fmax(point->samples_kept, 1), point};
    if (!scan->sizes.count || (point_usable(point) && gain_of(&size, &scan->best) > 0))
        scan->best = size;
    /* A point that was stopped during its warm-up gets the latency that it would have settled at.
     */
    if (point_left_cold(point) && point->kept_first < GOAL_COLD_SAMPLES) {
        struct goal goal = auto_warmup_goal(&scan->result->points, scan->noise);
        size.ms /= fmax(goal.warmup_profile[point->kept_first], 1);
    }
    vec_push(&scan->result->points, (struct point *)point);
    learn_noise(scan, point);
    vec_push(&scan->sizes, size);
    memmove(&scan->sizes.at[place + 1], &scan->sizes.at[place],
            (scan->sizes.count - 1 - place) * sizeof size);
    scan->sizes.at[place] = size;
}

/* Spot checks fall due as the scan takes longer. A drift that they show keeps lucky sizes from
 * counting as rises, each of which would make the scan eight times longer. */
static void take_spot_check(struct scan *scan) {
    const struct points *points = scan->search->points;
    if (scan->sizes.count > 1)
        scan->sampling_ms += point_sampling_ms(latest_of(scan)->point);
    if (scan->result->spot_check || scan->result->spot_checks > AUTO_SPOT_CHECKS ||
        scan->sampling_ms < AUTO_SHORT_MS * pow(AUTO_GROWTH, (double)scan->result->spot_checks))
        return;
    int64_t stage = scan->result->spot_check = STAGE_ROUND + scan->result->spot_checks++;
    for (size_t i = 0; i < points->count; i++) {
        const struct point *again = points->at[i];
        const struct point *first =
            again->stage == stage ? search_peek(scan->search, STAGE_SCAN, again->batch) : NULL;
        if (!first)
            continue;
        scan->result->spot_check = 0;
        scan->drift =
            fmax(scan->drift, fabs(log(again->throughput / first->throughput)) -
                                  NOISE_CLEAR * scan->noise / sqrt(fmax(again->samples_kept, 1)));
    }
}

/* On a plateau each doubling doubles a sample's time, so slow generations get one doubling less. */
static double span_after(const struct size *size) {
    return point_is_slow_generation(size->point) ? PLATEAU_SPAN / 2 : PLATEAU_SPAN;
}

static void note_rise_or_fall(struct scan *scan) {
    const struct size *at = scan->sizes.at, *latest = latest_of(scan);
    if (latest == at) {
        scan->reach = latest->batch * span_after(latest);
        return;
    }
    while (at[scan->half + 1].batch <= latest->batch / 2)
        if (gain_of(&at[++scan->half], &at[scan->behind]) > 0)
            scan->behind = scan->half;
    const struct size *behind = &at[scan->behind];
    double gain = gain_of(latest, behind), needed = clear_step(scan, latest, behind);
    search_explain(
        scan->search, "batch %.0f is %s rise: %+.1f%% on batch %.0f, where %+.1f%% is needed",
        latest->batch, gain > needed ? "a" : "no", 100 * gain, behind->batch, 100 * needed);
    if (gain > needed) {
        /* A rise from a plateau is the faster kernel that was looked for, and needs half the span.
         */
        bool from_plateau =
            latest->batch >= 4 * at[scan->knee].batch && scan->fall + 2 < scan->sizes.count;
        scan->reach = latest->batch * span_after(latest) / (from_plateau ? 2 : 1);
        scan->knee = latest - at;
    }
    if (gain_of(latest, latest - 1) < -clear_step(scan, latest, latest - 1))
        scan->fall = latest - at;
}

/* An item's time is a constant plus a fixed cost shared by the batch: a straight line in 1 / batch.
 * This fits one to the sizes since the knee, or since a later fall, and returns whether it predicts
 * a gain that leads past the best. */
static bool is_sloping(const struct scan *scan) {
    const struct size *at = scan->sizes.at, *latest = latest_of(scan);
    bool gentle = scan->knee && gain_of(&at[scan->knee], &at[scan->knee - 1]) < GENTLE_GAIN;
    size_t first = scan->knee, end = scan->sizes.count;
    /* The next size will tell a dip from a cliff, and the sizes after it show the trend of either.
     */
    if (scan->fall > scan->knee && scan->fall + 1 == end)
        end--;
    else if (scan->fall > scan->knee)
        first = scan->fall + (scan->fall + 2 < end);
    if (end < first + 2)
        return gentle;
    double weights = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
    /* A long list of sizes is thinned, so that a replay stays linear. */
    for (size_t i = first; i < end; i += 1 + (end - first) / 32) {
        double x = latest->batch / at[i].batch, y = 1 / throughput_of(&at[i]);
        weights += at[i].samples;
        sum_x += at[i].samples * x;
        sum_y += at[i].samples * y;
        sum_xx += at[i].samples * x * x;
        sum_xy += at[i].samples * x * y;
    }
    double spread = weights * sum_xx - sum_x * sum_x;
    double fixed = (weights * sum_xy - sum_x * sum_y) / spread;
    double per_item = (sum_y - fixed * sum_x) / weights;
    double negligible = NOISE_NEGLIGIBLE + scan->drift / 10;
    if (first > scan->knee)
        return fixed > negligible * per_item &&
               per_item * throughput_of(&scan->best) <
                   1 + NOISE_CLEAR * error_of(scan, latest, latest - 1);
    /* After a sharp bend a flat line is expected, and a slope must show above the noise. */
    double doubt = gentle ? 0 : NOISE_CLEAR * scan->noise * sqrt(weights / spread);
    return fixed > (negligible + doubt) * per_item;
}

/* Why the scan must go on past the latest size, or NULL. */
static const char *why_go_on(const struct scan *scan) {
    const struct size *latest = latest_of(scan), *half = &scan->sizes.at[scan->half];
    if (latest->batch < scan->reach)
        return "it is too close to the last rise";
    /* The size before says what a call should take, in case this one is a dip. */
    if (fmin(latest->ms, half->ms * latest->batch / half->batch) < CHEAP_CALL_MS &&
        !point_is_dear(latest->point))
        return "a call takes under 100 ms";
    if (point_is_slow_generation(latest->point))
        return NULL; /* the trend's gain is less than that of the last doubling, which was no rise
                      */
    return is_sloping(scan) ? "the trend predicts a gain" : NULL;
}

/* After a size that was dear to build it leaps: three doublings while the throughput at least
 * quadruples with each leap, and two from then on. */
static int64_t next_size(const struct scan *scan, int64_t batch, int64_t limit) {
    double reach = 0;
    if (scan->sizes.count && point_is_dear(latest_of(scan)->point)) {
        bool steep = scan->sizes.count < 2 ||
                     1 + gain_of(latest_of(scan), latest_of(scan) - 1) > PLATEAU_SPAN / 2.0;
        reach = (double)batch * PLATEAU_SPAN / (steep ? 1 : 2);
    }
    int64_t next = 0;
    while ((batch = sizes_after(scan->search->settings, batch)) && batch <= limit &&
           (!next || batch <= reach))
        next = batch;
    return next;
}

/* On a slope small gains are expected, and worth telling apart. */
static void set_goal(const struct scan *scan, struct task_step *step) {
    step->goal = auto_warmup_goal(&scan->result->points, scan->noise);
    step->goal.precision = RECOMMEND_TOLERANCE;
    if (!scan->sizes.count)
        return;
    bool sloping = is_sloping(scan), rising = scan->knee + 1 == scan->sizes.count;
    /* Samples within one moment do not average out a drift. */
    step->goal.precision = fmax(sloping ? SLOPE_PRECISION : RECOMMEND_TOLERANCE, scan->drift / 2);
    step->goal.throughput_to_beat = throughput_of(&scan->best);
    step->goal.worthwhile_gain = sloping                     ? RECOMMEND_TOLERANCE / 2
                                 : step->batch > scan->reach ? KERNEL_GAIN
                                                             : AUTO_WORTHWHILE;
    /* A single spike could be mistaken for the plateau, and a dear size gets no second visit. */
    step->goal.min_samples = point_is_dear(latest_of(scan)->point) ? GOAL_FEW_SAMPLES
                             : rising || sloping                   ? 2
                                                                   : 0;
}

/* Takes the point of a size. If there is none, that size is next. */
static const struct point *visit(struct scan *scan, int64_t batch) {
    const struct search_settings *settings = scan->search->settings;
    struct scan_result *result = scan->result;
    const struct point *point = search_take(scan->search, STAGE_SCAN, batch);
    if (point)
        return point;
    size_t count = scan->sizes.count;
    result->next.batch = batch;
    /* A curve's only size is compared with nothing, and gets an ordinary estimate. */
    if (settings->follows_goals && (count || sizes_after(settings, batch)))
        set_goal(scan, &result->next);
    /* Only sizes that are quick to build, and that the plateau must reach, run speculatively. */
    if (!count || point_is_dear(latest_of(scan)->point) || result->end)
        return NULL;
    double reach = scan->knee + 1 == count ? (double)batch * PLATEAU_SPAN : scan->reach;
    for (; batch && batch < reach && result->lookahead < SEARCH_MAX_SPECULATIVE;
         result->lookahead++)
        batch = sizes_after(settings, batch);
    return NULL;
}

static const char *climb(struct scan *scan) {
    const char *reason = "exhausted";
    int64_t batch = 0, limit = INT64_MAX;
    for (int64_t next; (next = next_size(scan, batch, limit));) {
        const struct point *point = visit(scan, next);
        if (!point)
            return NULL;
        /* After a leap too far, it tries the sizes that it skipped, from the largest down. */
        if (!point_ran(point)) {
            reason = point_status_names[point->status];
            limit = next - 1;
            continue;
        }
        batch = next;
        add_size(scan, point, scan->sizes.count);
        note_rise_or_fall(scan);
        take_spot_check(scan);
        if (point->new_tokens && budget_share(scan->search->settings->budget, point->mean_ms,
                                              point->ttft_ms, point->tpot_ms) > FAR_OVER_BUDGET) {
            search_explain(scan->search, "the scan ends: batch %" PRId64 " is far over the budget",
                           batch);
            scan->result->end = batch;
            return "over_budget";
        }
        const char *why = why_go_on(scan);
        search_explain(scan->search, "the scan %s: %s", why ? "goes on" : "ends",
                       why ? why : "the curve has levelled");
        if (!why) {
            scan->result->end = batch;
            return "plateau";
        }
    }
    scan->result->end = limit;
    return reason;
}

/* Latency bends upwards, so the line through a size and the one before it gives the most that a
 * larger batch can reach, short of a faster kernel. */
static double bound_at(const struct scan *scan, const struct size *size, double batch) {
    double ms_per_item = size > scan->sizes.at
                             ? fmax((size->ms - size[-1].ms) / (size->batch - size[-1].batch), 0)
                             : 0;
    return 1000 * batch / (size->ms + ms_per_item * (batch - size->batch));
}

/* Why a size that was skipped between `low` and the next must be built after all, or NULL. */
static const char *why_build(const struct scan *scan, const struct size *low, double batch) {
    const struct size *high = low + 1;
    if (!point_is_dear(high->point))
        return "only the first sizes were dear to build";
    if (bound_at(scan, low, batch) > (1 + RECOMMEND_TOLERANCE) * throughput_of(&scan->best))
        return "it could be the fastest";
    bool steps_up =
        throughput_of(high) > (1 + clear_step(scan, low, high)) * bound_at(scan, low, high->batch);
    return steps_up && gain_of(high, &scan->best) > -RECOMMEND_TOLERANCE
               ? "the faster kernel could begin there"
               : NULL;
}

/* False if it needs another size. */
static bool fill_gaps(struct scan *scan) {
    int64_t batch = (int64_t)scan->sizes.at[0].batch;
    for (size_t low = 0; low + 1 < scan->sizes.count;) {
        batch = sizes_after(scan->search->settings, batch);
        if (batch == scan->sizes.at[low + 1].batch) {
            low++;
            continue;
        }
        const char *why = why_build(scan, &scan->sizes.at[low], batch);
        if (!why)
            continue;
        search_explain(scan->search, "batch %" PRId64 " was skipped, but %s", batch, why);
        const struct point *point = visit(scan, batch);
        if (!point)
            return false;
        if (point_ran(point))
            add_size(scan, point, ++low);
    }
    return true;
}

/* A dip or a spike, which may have been only a bad or a good moment. The last size can only dip. */
static void find_lone_sizes(const struct scan *scan) {
    for (const struct size *size = scan->sizes.at + 1; size <= latest_of(scan); size++) {
        const struct size *next = size < latest_of(scan) ? size + 1 : size - 1;
        double left = gain_of(size, size - 1), right = gain_of(size, next);
        double clear = AUTO_WORTHWHILE + NOISE_CLEAR * error_of(scan, size, next);
        if (fmax(left, right) < -clear || (fmin(left, right) > clear && next > size))
            vec_push(&scan->result->lone, (struct point *)size->point);
    }
}

const char *auto_scan(struct search *search, struct scan_result *result) {
    struct scan scan = {.search = search, .result = result};
    const char *reason = climb(&scan);
    if (reason && scan.sizes.count && !fill_gaps(&scan))
        reason = NULL;
    if (reason && scan.sizes.count)
        find_lone_sizes(&scan);
    result->goal = auto_warmup_goal(&result->points, scan.noise);
    free(scan.sizes.at);
    return reason;
}
