/* A quiet host should pay little, so the rounds grow with the evidence.
 *
 * 1. Spot checks visit a cheap size at least three times, during the scan and after it.
 * 2. If those visits differ, two longer rounds watch that size, to tell a drift from bad luck.
 * 3. On a host that drifts, the contenders then take turns until they span enough moments.
 * 4. On any host, a size is visited again if its place is in doubt. */
#include "coordinator/search/auto_rounds.h"

#include <math.h>

enum {
    SLOW_ROUNDS = 2,     /* for slow generations, after the spot checks */
    WATCHES = 2,         /* the short one clears most false alarms, and the long one the rest */
    FULL_ROUND_MS = 2000 /* its 24 turns are then short against a drift */
};

/* With this many moments, a drift of 8% still lets `compare` see a slowdown of 1.4 times. */
#define ENOUGH_MOMENTS 2
/* The error to which a size is measured again: twice that of a difference is the tolerance. */
#define ROUND_PRECISION 0.008

struct entry {
    const struct batch_stats *size;
    double samples; /* at least, in this round */
};

struct round {
    struct search *search;
    const struct scan_result *scan;
    const struct batch_stats *first, *end, *fastest, *recommended;
    const struct recommendation *recommendation;
    int64_t number;                      /* from 0 */
    struct entry at[TASK_MAX_STEPS / 4]; /* so that each size has four turns */
    size_t count;
};

/* Under another stop strategy a visit has that strategy's length. */
static struct task_step step_of(const struct search *search, const struct scan_result *scan,
                                int64_t batch, double call_ms, double samples, double ms) {
    struct task_step step = {.batch = batch};
    if (search->settings->follows_goals) {
        step.goal = scan->goal;
        step.goal.min_samples = ceil(samples);
        step.goal.fill_ms = ms;
        step.goal.throughput_to_beat = 1000 * (double)batch / call_ms;
    }
    return step;
}

/* Rounds start new probes, to show how processes differ, unless a start costs more than a round. */
static struct search_task task_of(const struct scan_result *scan, int64_t number, bool fresh) {
    for (size_t i = 0; i < scan->points.count; i++)
        fresh = fresh && !(scan->points.at[i]->load_ms > FULL_ROUND_MS) &&
                !point_is_dear(scan->points.at[i]);
    return (struct search_task){STAGE_ROUND + number, ROLE_CONFIRM, .needed = true, .fine = true,
                                .fresh = fresh};
}

/* The first size that is quick to build and can fill a short round without too many samples; or
 * else the last. */
static const struct point *cheap_size(const struct scan_result *scan) {
    const struct point *cheap = scan->points.at[0];
    for (size_t i = 1; i < scan->points.count; i++)
        if ((cheap->mean_ms * GOAL_CHEAP_SAMPLES < AUTO_SHORT_MS || point_is_dear(cheap)) &&
            point_usable(scan->points.at[i]))
            cheap = scan->points.at[i];
    return cheap;
}

/* As many as the noise calls for, but of long calls only a few. */
static double spot_samples(const struct scan_result *scan, const struct point *point) {
    if (point_is_slow_generation(point))
        return 1;
    double affordable = fmax(AUTO_SHORT_MS / 2.0 / point->mean_ms, 2 * GOAL_FEW_SAMPLES);
    return fmin(fmax(pow(scan->goal.noise / ROUND_PRECISION, 2), 2), affordable);
}

void auto_rounds_during_scan(struct search *search, const struct scan_result *scan) {
    const struct point *cheap = scan->spot_check ? cheap_size(scan) : NULL;
    if (cheap && !point_is_dear(cheap))
        search_ask(
            search, task_of(scan, scan->spot_check - STAGE_ROUND, false),
            step_of(search, scan, cheap->batch, cheap->mean_ms, spot_samples(scan, cheap), 0));
}

/* A spot check or a watch. A size that was dear to build is visited only if it must be built again
 * anyway, for its memory, and then for as long as the probe turns out to keep its build. */
static bool watch(const struct round *round, size_t visits, double ms) {
    const struct point *point = cheap_size(round->scan);
    struct search_task task = task_of(round->scan, round->number, true);
    if (point_is_dear(point)) {
        point = round->recommended->point;
        task.fresh = round->number == 0;
        bool affordable = task.fresh && round->recommended->memory_bytes > 0;
        for (size_t i = 0; i < round->search->points->count; i++) {
            const struct point *visit = round->search->points->at[i];
            affordable |= stage_is_round(visit->stage) && !point_is_dear(visit);
        }
        if (!affordable)
            return false;
        visits += task.fresh;
    }
    search_explain(round->search, "round %d visits batch %" PRId64 " again, to look for drift",
                   (int)round->number + 1, point->batch);
    struct task_step step = step_of(round->search, round->scan, point->batch, point->mean_ms,
                                    spot_samples(round->scan, point) / sqrt(visits), ms / visits);
    search_ask(round->search, task, step);
    while (--visits)
        search_add_step(round->search, step);
    return true;
}

static double gain_of(const struct batch_stats *size, const struct batch_stats *from) {
    return log(size->throughput / from->throughput);
}

static double error_of(const struct batch_stats *a, const struct batch_stats *b) {
    return hypot(a->estimate.paired_error, b->estimate.paired_error);
}

static bool competes(const struct batch_stats *size) {
    return size->within_budget && !point_left_cold(size->point);
}

/* round->count if the size is not in the round. */
static size_t place_in(const struct round *round, const struct batch_stats *size) {
    size_t i = 0;
    while (i < round->count && round->at[i].size != size)
        i++;
    return i;
}

static void enter(struct round *round, const struct batch_stats *size, double samples) {
    size_t i = place_in(round, size);
    if (i == round->count && i < COUNT_OF(round->at))
        round->at[round->count++] = (struct entry){size, 0};
    if (i < round->count)
        round->at[i].samples = fmax(round->at[i].samples, samples);
}

static void enter_lone_sizes(struct round *round) {
    for (size_t i = 0; i < round->scan->lone.count; i++) {
        const struct batch_stats *size =
            recommend_size_at(round->recommendation, round->scan->lone.at[i]->batch);
        if (size && !size->estimate.rounds)
            enter(round, size, 2);
    }
}

static bool is_close(const struct round *round, const struct batch_stats *size) {
    return size && competes(size) && gain_of(size, round->fastest) > -NOISE_DEVICE_MARGIN;
}

/* Close sizes that were measured on different devices are not comparable until they have been in a
 * round. The fastest of them go first. */
static void enter_other_devices(struct round *round) {
    const char *device = NULL;
    bool several = false;
    for (size_t i = 0; i < round->search->points->count; i++) {
        const struct point *point = round->search->points->at[i];
        if (!is_close(round, recommend_size_at(round->recommendation, point->batch)))
            continue;
        several = several || (device && !text_equal(device, point->device));
        device = point->device;
    }
    /* A size that has been in a round links this one to it. */
    const struct batch_stats *link = round->fastest;
    for (const struct batch_stats *size = round->first; size < round->end; size++)
        if (is_close(round, size) && size->estimate.rounds > link->estimate.rounds)
            link = size;
    while (several && round->count < COUNT_OF(round->at)) {
        const struct batch_stats *next = NULL;
        for (const struct batch_stats *size = round->first; size < round->end; size++)
            if (is_close(round, size) && !size->estimate.rounds &&
                place_in(round, size) == round->count &&
                (!next || size->throughput > next->throughput))
                next = size;
        if (!next)
            return;
        enter(round, link, 2);
        enter(round, next, 2);
    }
}

/* Two sizes reach an error at the least cost with samples in inverse proportion to the root of
 * their latencies. A round at most doubles them, as a few more often decide. */
static void enter_against(struct round *round, const struct batch_stats *size,
                          const struct batch_stats *other, double error) {
    double kept = fmax(size->samples_kept, 1);
    double needed = pow(round->recommendation->noise.sample / error, 2) *
                    (1 + sqrt(other->mean_ms / size->mean_ms));
    enter(round, size, fmax(fmin(needed - kept, kept + 2 + round->scan->goal.warmup), 1));
}

/* Sizes that, with one error added, beat the fastest by a worthwhile gain; and the fastest, if it
 * beats the recommendation by that much beyond the tolerance. */
static void enter_doubtful_sizes(struct round *round) {
    for (const struct batch_stats *size = round->first; size < round->end; size++) {
        bool leads = size == round->fastest;
        const struct batch_stats *other = leads ? round->recommended : round->fastest;
        double allowed = AUTO_WORTHWHILE + (leads ? RECOMMEND_TOLERANCE : 0) - gain_of(size, other);
        if (size != other && competes(size) && error_of(size, other) > allowed) {
            enter_against(round, size, other, allowed);
            enter_against(round, other, size, allowed);
        }
    }
}

/* The recommendation and the size below it, the fastest, the size that could be faster by most,
 * and smaller sizes that could be as fast. Returns whether one that decides it is new. */
static bool enter_contenders(struct round *round) {
    const struct batch_stats *hope = round->fastest;
    for (const struct batch_stats *size = round->first; size < round->end; size++)
        if (competes(size) && gain_of(size, hope) > NOISE_CLEAR * (hope->estimate.paired_error -
                                                                   size->estimate.paired_error))
            hope = size;
    enter(round, round->fastest, 1);
    enter(round, hope, 1);
    bool has_new = !round->recommended->estimate.rounds || !round->fastest->estimate.rounds;
    for (size_t i = round->recommended - round->first;
         i-- > 0 && round->count + 1 < COUNT_OF(round->at);) {
        const struct batch_stats *size = &round->first[i];
        double most =
            gain_of(size, round->fastest) + (NOISE_CLEAR + 1) * error_of(size, round->fastest);
        if (size + 1 == round->recommended ||
            (size->within_budget && most > -RECOMMEND_TOLERANCE)) {
            enter(round, size, 1);
            has_new = has_new || !size->estimate.rounds;
        }
    }
    return has_new;
}

static void ask_turns(const struct round *round, size_t steps, double ms) {
    for (size_t i = 0; i < steps; i++) {
        const struct entry *entry = &round->at[i % round->count];
        size_t turns = steps / round->count + (i % round->count < steps % round->count);
        struct task_step step = step_of(round->search, round->scan, entry->size->batch,
                                        entry->size->mean_ms, entry->samples / turns, ms / steps);
        if (i == 0)
            search_ask(round->search, task_of(round->scan, round->number, ms > 0), step);
        else
            search_add_step(round->search, step);
        if (i < round->count)
            search_explain(round->search,
                           "round %d measures batch %" PRId64 " again: %+.1f%% from the fastest, "
                           "error %.1f%%",
                           (int)round->number + 1, step.batch,
                           100 * gain_of(entry->size, round->fastest),
                           100 * entry->size->estimate.paired_error);
    }
}

static bool rank_under_drift(struct round *round) {
    enter(round, round->recommended, 1);
    enter_lone_sizes(round);
    enter_other_devices(round);
    bool in_doubt = round->count > 1;
    if (!enter_contenders(round) && !in_doubt &&
        round->recommended->estimate.moments >= ENOUGH_MOMENTS &&
        round->recommended->estimate.paired_drift < ROUND_PRECISION)
        return false;
    double pass_ms = 0;
    for (size_t i = 0; i < round->count; i++)
        pass_ms += round->at[i].size->mean_ms * (round->scan->goal.warmup + 1);
    size_t room = TASK_MAX_STEPS / round->count;
    size_t passes = (size_t)fmin(fmax(FULL_ROUND_MS / pass_ms, GOAL_FEW_SAMPLES), (double)room);
    ask_turns(round, passes * round->count, FULL_ROUND_MS);
    return true;
}

static bool rank_when_quiet(struct round *round, bool dear) {
    enter_lone_sizes(round);
    enter_other_devices(round);
    if (!dear)
        enter_doubtful_sizes(round);
    bool slow = point_is_slow_generation(round->recommended->point);
    for (size_t i = 0; slow && i < round->count; i++)
        round->at[i].samples = 1;
    /* Two passes, the last size in the middle only; and one pass where each turn is costly. */
    if (round->count)
        ask_turns(round, dear || slow ? round->count : 2 * round->count - 1, 0);
    return round->count;
}

bool auto_rounds_after_scan(struct search *search, const struct scan_result *scan,
                            const struct recommendation *recommendation, int64_t stage) {
    const struct batch_stats *recommended = recommendation->recommended;
    const struct noise *noise = &recommendation->noise;
    if (!recommended || stage >= STAGE_PAIR)
        return false;
    struct round round = {search, scan, .recommendation = recommendation,
                          .number = stage - STAGE_ROUND};
    round.first = recommendation->sizes.at;
    round.end = round.first + recommendation->sizes.count;
    round.fastest = round.recommended = recommended;
    for (const struct batch_stats *size = round.first; size < round.end; size++)
        if (competes(size) && size->throughput > round.fastest->throughput)
            round.fastest = size;

    int64_t spot_checks = (int64_t)fmax(AUTO_SPOT_CHECKS, (double)scan->spot_checks + 1);
    int64_t watches = round.number - spot_checks;
    bool dear = point_is_dear(cheap_size(scan)) || point_is_dear(recommended->point);
    if (watches < 0 && watch(&round, 1, 0))
        return true;
    if (point_is_slow_generation(recommended->point))
        return watches < SLOW_ROUNDS && rank_when_quiet(&round, dear);
    /* A drift that is not yet clear gets the first watch. */
    if (watches >= 0 && (noise->drifts || (!watches && noise_drift(noise) > NOISE_NEGLIGIBLE))) {
        if (watches >= WATCHES && !dear)
            return rank_under_drift(&round);
        double ms = fmin(AUTO_SHORT_MS * pow(AUTO_GROWTH, (double)watches), FULL_ROUND_MS);
        if ((watches < WATCHES || recommended->estimate.moments < ENOUGH_MOMENTS) &&
            watch(&round, GOAL_FEW_SAMPLES, ms))
            return true;
    }
    return rank_when_quiet(&round, dear);
}

void auto_rounds_ask_turn(struct search *search, const struct scan_result *scan,
                          const struct batch_stats *size) {
    search_explain(search, "batch %" PRId64 " takes a turn against the other curves of its row",
                   size->batch);
    search_ask(
        search,
        (struct search_task){search->settings->turn, ROLE_CONFIRM, .needed = true, .fine = true},
        step_of(search, scan, size->batch, size->mean_ms,
                point_is_slow_generation(size->point) ? 1 : GOAL_FEW_SAMPLES, AUTO_SHORT_MS));
}
