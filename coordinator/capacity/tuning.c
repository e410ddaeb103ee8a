/* The search is a race. Each setting is tried once, at a rate a little above the best so far. Most
 * fail there, and quickly, since a simulation stops when 1% of its requests are late. Only one that
 * passes has its own highest rate looked for. Rates at or above a setting's saturation are never
 * tried, so no short run can hide a growing queue.
 *
 * Caps are raced first, without a delay. Delays follow, and the more they gain, the more finely
 * they are searched.
 *
 * The p99 need not rise with the load. Where a small batch is slower than a larger one, the rates
 * that meet the bound may be a narrow band just below saturation, so those are stepped through.
 *
 * The race uses short runs, and the best of many short runs is partly lucky. So the winner's rate
 * is found again with longer runs, and only that rate is reported. */
#include "coordinator/capacity/tuning.h"

#include <math.h>

#include "common/util/sort.h"

enum {
    SHORT_RUN = TRAFFIC_BLOCK,
    LONG_RUN = 4 * TRAFFIC_BLOCK,
    LONGEST_RUN = 8 * LONG_RUN,
    SCOUTS = 6
};

#define MAX_UTILIZATION 0.99
#define TIE 1.01              /* rates within this ratio count as equal */
#define PRECISION 1.005       /* of a highest rate */
#define ROUGH_PRECISION 1.015 /* where the runs' own error is larger */
#define MAX_STEP 1.5          /* a longer step could pass over all the rates that meet the bound */
#define BAND_STEP 1.03        /* the same where they may be a narrow band */
#define DIP 1.03              /* a size's time over a larger one's, beyond which it matters */
#define CLEAR_GAIN 1.03       /* of a delay that is worth refining */
#define SURE_GAIN 1.08        /* of one that cannot be luck */
#define MIN_LOAD 1e-3         /* with fewer requests in the time of the bound, a server is idle */
#define RARELY_MEET 0.1       /* with fewer in that time, a lighter load brings nothing new */

/* Shares of a plan's rate. */
static const double lighter_loads[] = {0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96};

/* The delays to try, as shares of what a lone request has to spare. The scouts come first. */
static const double delay_shares[] = {0.01, 0.05, 0.15, 0.3, 0.5, 0.8,
                                      0.1,  0.22, 0.4,  0.6, 0.7, 0.92};

static double highest_stable_rate(const struct batcher *batcher) {
    return MAX_UTILIZATION * batcher_saturation(batcher);
}

/* Calls that are late by themselves use up part of the 1%, at any rate. The rest then changes so
 * little with the rate that it takes longer runs to find where it is used up. */
static bool has_late_spikes(const struct batcher *batcher, double slo_ms) {
    return batcher_lone_ms(batcher, 0.998) - batcher->queue_delay_ms > slo_ms;
}

/* Whether some size in use is slower than a larger one. */
static bool has_dip(const struct batcher *batcher, double quantile) {
    for (size_t shape = 0; shape < batcher->shapes; shape++) {
        const struct service *service = &batcher->services[shape];
        double slowest_ms = 0;
        for (size_t i = 0; i < service->sizes.count; i++) {
            int64_t batch = service->sizes.at[i].batch;
            batch = batch < batcher->max_batch ? batch : batcher->max_batch;
            double ms = service_ms(service_blend(service, batch), quantile);
            if (slowest_ms > DIP * ms)
                return true;
            slowest_ms = fmax(slowest_ms, ms);
        }
    }
    return false;
}

/* A band needs a load that fills batches. One far below saturation is left to a smaller cap. */
static bool may_be_in_band(const struct batcher *batcher, double rate, double slo_ms) {
    return rate / 1000 * slo_ms > 2 && rate > batcher_saturation(batcher) / 4 &&
           has_dip(batcher, 0.5);
}

/* If the setting meets the bound at that rate, notes the rate in it. */
static bool try_rate(struct tuning *tuning, double rate, int64_t requests, double slo_ms) {
    if (rate > highest_stable_rate(&tuning->batcher))
        return false;
    if (has_late_spikes(&tuning->batcher, slo_ms))
        requests = requests < LONGEST_RUN ? 2 * requests : requests;
    double p99_ms = batcher_p99_ms(&tuning->batcher, rate, requests, slo_ms);
    if (p99_ms <= slo_ms)
        *tuning = (struct tuning){tuning->batcher, rate, p99_ms};
    return p99_ms <= slo_ms;
}

/* Steps up from the tuning's rate, or if it has none down from `failed`, in growing steps. Then
 * bisects. */
static void find_edge(struct tuning *tuning, double failed, int64_t requests, double slo_ms) {
    double top = highest_stable_rate(&tuning->batcher);
    bool is_rough = tuning->batcher.max_batch > 1 &&
                    (requests > LONG_RUN || has_late_spikes(&tuning->batcher, slo_ms));
    double precision = is_rough ? ROUGH_PRECISION : PRECISION;
    double step = is_rough && requests > LONG_RUN ? precision : precision * precision;
    precision *= 1 + 1e-9; /* or rounding may cost another run */
    while (isnan(tuning->rate) || isnan(failed) || failed > tuning->rate * precision) {
        double rate = isnan(tuning->rate) ? failed / step
                      : isnan(failed)     ? fmin(tuning->rate * step, top)
                                          : sqrt(tuning->rate * failed);
        if (tuning->rate >= top || (isnan(tuning->rate) && rate / 1000 * slo_ms < MIN_LOAD))
            return;
        if (!try_rate(tuning, rate, requests, slo_ms))
            failed = rate;
        bool seeks_band = isnan(tuning->rate) && may_be_in_band(&tuning->batcher, rate, slo_ms);
        step = fmin(step * step, seeks_band ? BAND_STEP : MAX_STEP);
    }
}

static struct tuning rate_from(struct batcher batcher, double guess, int64_t requests,
                               double slo_ms) {
    struct tuning tuning = {batcher, NAN, NAN};
    bool passed = try_rate(&tuning, guess, requests, slo_ms);
    find_edge(&tuning, passed ? NAN : guess, requests, slo_ms);
    return tuning;
}

double tuning_rate_within(const struct tuning *tuning, double slo_ms) {
    return fmax(rate_from(tuning->batcher, tuning->rate, SHORT_RUN, slo_ms).rate, 0);
}

/* Then a lighter load is sure to meet the bound too. */
static bool rises_with_load(const struct batcher *batcher, double slo_ms) {
    return batcher->queue_delay_ms == 0 && batcher->traffic->trace_length == 1 &&
           batcher_lone_ms(batcher, BATCHER_QUANTILE) <= slo_ms && !has_dip(batcher, 0.5) &&
           !has_dip(batcher, BATCHER_QUANTILE);
}

bool tuning_holds_below(const struct tuning *tuning, double slo_ms) {
    static const double loads[] = {0.1, 0.3, 0.6};
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        if (batcher_p99_ms(&tuning->batcher, loads[i] * tuning->rate, SHORT_RUN, slo_ms) > slo_ms)
            return false;
    return true;
}

/* Near the edge, a short run may fail by chance, so a long one has the last word. */
bool tuning_misses_at(const struct tuning *tuning, double rate, double slo_ms) {
    const struct batcher *batcher = &tuning->batcher;
    return rate < tuning->rate && !rises_with_load(batcher, slo_ms) &&
           batcher_p99_ms(batcher, rate, SHORT_RUN, slo_ms) > slo_ms &&
           batcher_p99_ms(batcher, rate, LONG_RUN, slo_ms) > slo_ms;
}

double tuning_highest_miss(const struct tuning *tuning, double slo_ms) {
    for (size_t i = COUNT_OF(lighter_loads); i-- > 0;)
        if (tuning_misses_at(tuning, lighter_loads[i] * tuning->rate, slo_ms))
            return lighter_loads[i] * tuning->rate;
    double rate = lighter_loads[0] * tuning->rate;
    while (rate / 1000 * slo_ms > RARELY_MEET) {
        rate /= 4;
        if (tuning_misses_at(tuning, rate, slo_ms))
            return rate;
    }
    return NAN;
}

struct load_curve tuning_load_curve(const struct tuning *tuning, double slo_ms) {
    static const double beyond[] = {0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95}; /* to saturation */
    double saturation = batcher_saturation(&tuning->batcher);
    struct load_curve curve = {0};
    size_t below = COUNT_OF(lighter_loads);
    for (size_t i = 0; i < below + COUNT_OF(beyond); i++) {
        if (i == below)
            vec_push(&curve, (struct load_point){tuning->rate, tuning->p99_ms});
        double spare = saturation - tuning->rate;
        double rate =
            i < below ? lighter_loads[i] * tuning->rate : tuning->rate + beyond[i - below] * spare;
        if (rate >= highest_stable_rate(&tuning->batcher))
            break;
        double p99_ms = batcher_p99_ms(&tuning->batcher, rate, SHORT_RUN, 4 * slo_ms);
        vec_push(&curve, (struct load_point){rate, p99_ms});
    }
    vec_push(&curve, (struct load_point){saturation, INFINITY});
    return curve;
}

static void challenge(struct tuning *best, struct batcher batcher, int64_t requests,
                      const struct tuning_goal *goal) {
    /* A delay that only works while traffic fills the batches would fail every night. */
    bool chose_delay = isnan(goal->queue_delay_ms) && batcher.queue_delay_ms > 0;
    struct tuning rival = {batcher, NAN, NAN};
    double top = highest_stable_rate(&batcher), rate = top;
    while (isnan(rival.rate) && rate > best->rate * TIE) {
        bool seeks_band = !chose_delay && may_be_in_band(&batcher, rate, goal->slo_ms);
        /* With bursts too, a setting may fail at a low rate and yet pass at a far higher one. */
        if (seeks_band || rate > 4 * best->rate)
            try_rate(&rival, rate, requests, goal->slo_ms);
        rate /= seeks_band ? BAND_STEP : 2;
    }
    if (isnan(best->rate))
        rival = rate_from(batcher, top, requests, goal->slo_ms);
    else if (!isnan(rival.rate) || try_rate(&rival, best->rate * TIE, requests, goal->slo_ms))
        find_edge(&rival, NAN, requests, goal->slo_ms);
    if (!isnan(rival.rate) && (!chose_delay || tuning_holds_below(&rival, goal->slo_ms)))
        *best = rival;
}

struct batcher tuning_batcher(const struct service *services, size_t shapes,
                              const struct tuning_goal *goal) {
    return (struct batcher){.traffic = goal->traffic,
                            .services = services,
                            .shapes = shapes,
                            .max_batch = goal->max_batch ? goal->max_batch : 1,
                            .queue_delay_ms = fmax(goal->queue_delay_ms, 0),
                            .overhead = goal->overhead};
}

int64_t tuning_limit(const struct service *services, size_t shapes) {
    int64_t limit = INT64_MAX;
    for (size_t shape = 0; shape < shapes; shape++)
        if (service_limit(&services[shape]) < limit)
            limit = service_limit(&services[shape]);
    return limit;
}

struct caps {
    int64_t *at;
    size_t count, capacity;
};

/* The measured sizes, ascending. They end with the first that is always too slow: the sizes just
 * below it may still be of use. */
static struct caps caps_of(const struct service *services, size_t shapes,
                           const struct tuning_goal *goal) {
    struct caps caps = {0};
    int64_t limit = tuning_limit(services, shapes);
    if (goal->max_batch && goal->max_batch <= limit)
        vec_push(&caps, goal->max_batch);
    if (goal->max_batch)
        return caps;
    size_t useful = 0;
    for (size_t shape = 0; shape < shapes; shape++)
        for (size_t i = 0; i < services[shape].sizes.count; i++)
            if (services[shape].sizes.at[i].batch <= limit)
                vec_push(&caps, services[shape].sizes.at[i].batch);
    caps.count = sort_distinct(caps.at, caps.count);
    for (size_t i = 0; i < caps.count; i++)
        for (size_t shape = 0; shape < shapes; shape++)
            if (service_ms(service_blend(&services[shape], caps.at[i]), 0) <= goal->slo_ms)
                useful = i + 2;
    caps.count = useful < caps.count ? useful : caps.count;
    return caps;
}

/* Three significant digits, and whole microseconds, as a configuration holds them. */
static double round_delay(double ms) {
    double unit_us = fmax(pow(10, floor(log10(ms * 1000)) - 2), 1);
    return floor(ms * 1000 / unit_us) * unit_us / 1000;
}

/* Large caps go first, because they usually win, which spares the others a search. */
static void race_caps(struct tuning *best, struct batcher batcher, const struct tuning_goal *goal) {
    struct caps caps = caps_of(batcher.services, batcher.shapes, goal);
    for (size_t i = caps.count; i-- > 0;) {
        batcher.max_batch = caps.at[i];
        challenge(best, batcher, SHORT_RUN, goal);
    }
    free(caps.at);
}

/* A delay seldom gains much, so at first only the scouts are tried, with the largest cap and with
 * the best. */
static void race_delays(struct tuning *best, struct batcher batcher, const struct tuning_goal *goal,
                        bool thorough) {
    struct caps caps = caps_of(batcher.services, batcher.shapes, goal);
    for (size_t i = caps.count; i-- > 0;) {
        /* A cap that hardly any batch reaches does the same as the largest. */
        bool is_reached = (double)caps.at[i] <= 2 + best->rate / 1000 * goal->slo_ms;
        if (caps.at[i] == 1 ||
            !(i + 1 == caps.count ||
              (is_reached && (thorough || caps.at[i] == best->batcher.max_batch))))
            continue;
        batcher.max_batch = caps.at[i];
        batcher.queue_delay_ms = 0;
        double spare_ms = goal->slo_ms - batcher_lone_ms(&batcher, BATCHER_QUANTILE);
        for (size_t j = 0; spare_ms > 0 && j < (thorough ? COUNT_OF(delay_shares) : SCOUTS); j++) {
            batcher.queue_delay_ms = round_delay(delay_shares[j] * spare_ms);
            challenge(best, batcher, SHORT_RUN, goal);
        }
    }
    free(caps.at);
}

/* Where a delay gains much, the bound is usually near two calls, and the rate depends steeply on
 * the delay. */
static void refine_delay(struct tuning *best, const struct tuning_goal *goal) {
    static const double factors[] = {1.12, 0.89, 1.06, 0.94, 1.03, 0.97, 1.015, 0.985};
    *best = rate_from(best->batcher, best->rate, LONG_RUN, goal->slo_ms);
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        struct batcher batcher = best->batcher;
        batcher.queue_delay_ms = round_delay(factors[i] * batcher.queue_delay_ms);
        challenge(best, batcher, LONG_RUN, goal);
    }
}

/* A smaller cap needs less memory, and leans on fewer sizes that were not measured. */
static void lower_cap(struct tuning *best, int64_t requests, const struct tuning_goal *goal) {
    struct caps caps = caps_of(best->batcher.services, best->batcher.shapes, goal);
    for (size_t i = 0; i < caps.count && caps.at[i] < best->batcher.max_batch; i++) {
        struct tuning smaller = *best;
        smaller.batcher.max_batch = caps.at[i];
        if (caps.at[i] == 1)
            smaller.batcher.queue_delay_ms = fmax(goal->queue_delay_ms, 0);
        if (try_rate(&smaller, best->rate / TIE, requests, goal->slo_ms) ||
            try_rate(&smaller, best->rate, requests, goal->slo_ms))
            *best = smaller;
    }
    free(caps.at);
}

/* Without batches, a request is far cheaper to simulate. With a few calls that are very slow, and
 * near the bound, the p99 rests on rare coincidences. */
static int64_t long_run_of(const struct batcher *batcher, bool is_refined, double slo_ms) {
    bool is_spread =
        batcher_lone_ms(batcher, 0.999) > fmax(2 * batcher_lone_ms(batcher, 0.5), slo_ms / 4);
    int64_t requests =
        (int64_t)LONG_RUN * (batcher->max_batch == 1 ? 4 : 1) * (is_spread || is_refined ? 4 : 1);
    return requests < LONGEST_RUN ? requests : LONGEST_RUN;
}

/* In the short runs, a delay may have won by luck. */
static void drop_idle_delay(struct tuning *best, int64_t requests, double slo_ms) {
    struct tuning undelayed = *best;
    undelayed.batcher.queue_delay_ms = 0;
    if (try_rate(&undelayed, best->rate / TIE, requests, slo_ms))
        *best = undelayed;
}

struct tuning tuning_search(const struct service *services, size_t count, size_t shapes,
                            const struct tuning_goal *goal) {
    struct tuning best = {.rate = NAN, .p99_ms = NAN};
    for (size_t i = 0; i < count; i++)
        race_caps(&best, tuning_batcher(services + i * shapes, shapes, goal), goal);
    double undelayed_rate = fmax(best.rate, 0);
    bool is_free = isnan(goal->queue_delay_ms);
    for (size_t i = 0; is_free && i < count; i++)
        race_delays(&best, tuning_batcher(services + i * shapes, shapes, goal), goal, false);
    for (size_t i = 0; best.rate > TIE * TIE * undelayed_rate && i < count; i++)
        race_delays(&best, tuning_batcher(services + i * shapes, shapes, goal), goal, true);
    bool refines = best.rate > CLEAR_GAIN * undelayed_rate;
    if (refines)
        refine_delay(&best, goal);
    if (isnan(best.rate))
        return best;
    lower_cap(&best, refines ? LONG_RUN : SHORT_RUN, goal);
    int64_t requests = long_run_of(&best.batcher, refines, goal->slo_ms);
    best = rate_from(best.batcher, best.rate, requests, goal->slo_ms);
    if (is_free && best.batcher.queue_delay_ms > 0 && best.rate < SURE_GAIN * undelayed_rate)
        drop_idle_delay(&best, requests, goal->slo_ms);
    return best;
}
