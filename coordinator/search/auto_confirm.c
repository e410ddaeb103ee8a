#include "coordinator/search/auto_confirm.h"

#include <math.h>

enum {
    MAX_CANDIDATES = TASK_MAX_STEPS / 2 /* each runs twice in a round */
};

/* The order is clear once no size, with one standard error added, beats the fastest by this. */
#define TOLERATED_LOSS 0.04
/* Standard errors within which a size is a candidate, and beyond which a bias is real. */
#define CLEAR_ERRORS 2.0
/* The standard error that the recommendation's throughput may have. */
#define RECOMMENDED_ERROR 0.023
/* How much two devices of one class may differ before the health check calls one slow. */
#define DEVICE_SPREAD 0.1
/* How far pooled throughputs may differ, beyond the noise, from those of the last round. */
#define TOLERATED_BIAS 0.005
/* A round is cheap if it adds at most this share to the scan's time, or takes at most this long. */
#define CHEAP_SHARE 0.1
#define CHEAP_MS 1000

struct candidate {
    const struct batch_stats *size;
    double max_gain; /* over the fastest size, within the noise */
    double samples;  /* to take in this round */
};

struct round {
    struct search *search;
    const struct scan_result *scan;
    const struct recommendation *recommendation;
    int64_t stage;
    double noise;
    const struct batch_stats *fastest;
    bool several_devices;
    struct candidate at[MAX_CANDIDATES]; /* ascending, once they are chosen */
    size_t count;
};

static double kept_of(const struct batch_stats *size) {
    return fmax(size->samples_kept, 1);
}

static double gain_of(const struct round *round, const struct batch_stats *size) {
    return size->throughput / round->fastest->throughput - 1;
}

static double error_of(const struct round *round, const struct batch_stats *size) {
    return round->noise * sqrt(1 / kept_of(size) + 1 / kept_of(round->fastest));
}

static bool competes(const struct round *round, const struct batch_stats *size) {
    double budget_ms = round->search->settings->latency_budget_ms;
    return !point_left_cold(size->point) && !(size->p99_ms > budget_ms);
}

static bool used_several_devices(const struct points *points) {
    for (size_t i = 1; i < points->count; i++)
        if (strcmp(points->at[i]->device, points->at[0]->device) != 0)
            return true;
    return false;
}

/* Keeps the candidates with the highest max_gain, in ascending order of size. */
static void admit(struct round *round, struct candidate candidate) {
    if (round->count == MAX_CANDIDATES) {
        size_t weakest = 0;
        for (size_t i = 1; i < round->count; i++)
            if (round->at[i].max_gain <= round->at[weakest].max_gain)
                weakest = i;
        if (candidate.max_gain <= round->at[weakest].max_gain)
            return;
        round->count--;
        memmove(round->at + weakest, round->at + weakest + 1,
                (round->count - weakest) * sizeof candidate);
    }
    round->at[round->count++] = candidate;
}

static void choose_candidates(struct round *round) {
    const struct recommendation *recommendation = round->recommendation;
    double reach = RECOMMEND_TOLERANCE + (round->several_devices ? DEVICE_SPREAD : 0);
    for (size_t i = 0; i < recommendation->sizes.count; i++) {
        const struct batch_stats *size = &recommendation->sizes.at[i];
        double max_gain = size == round->fastest || size == recommendation->recommended
                              ? INFINITY
                              : gain_of(round, size) + CLEAR_ERRORS * error_of(round, size);
        if (competes(round, size) && max_gain >= -reach)
            admit(round, (struct candidate){size, max_gain, 0});
    }
}

static void want_samples(struct round *round, const struct batch_stats *size, double total) {
    for (size_t i = 0; i < round->count; i++)
        if (round->at[i].size == size) {
            /* A few more samples often decide it, so a round goes only part of the way. */
            double more =
                fmin(total - kept_of(size), kept_of(size) + 2 + round->scan->model.goal.warmup);
            round->at[i].samples = fmax(round->at[i].samples, floor(more + 0.5));
        }
}

/* Shares the samples that would tell each candidate from the fastest size at the least cost: in
 * inverse proportion to the root of a sample's time. */
static void sample_for_noise(struct round *round) {
    const struct batch_stats *fastest = round->fastest,
                             *recommended = round->recommendation->recommended;
    for (size_t i = 0; i < round->count; i++) {
        const struct batch_stats *size = round->at[i].size;
        double allowed = TOLERATED_LOSS - gain_of(round, size);
        if (size == fastest || error_of(round, size) <= allowed)
            continue;
        double own = sqrt(size->mean_ms), other = sqrt(fastest->mean_ms);
        double scale = round->noise * round->noise / (allowed * allowed) * (own + other);
        want_samples(round, size, scale / own);
        want_samples(round, fastest, scale / other);
    }
    if (recommended && round->count > 1)
        want_samples(round, recommended, pow(round->noise / RECOMMENDED_ERROR, 2));
}

/* A size's throughput in the last round over its pooled one, and the error of that ratio. */
static bool shift_of(const struct round *round, const struct batch_stats *size, double *shift,
                     double *error) {
    const struct point *point = search_peek(round->search, round->stage - 1, size->batch);
    if (!point)
        return false;
    *shift = point->throughput / size->throughput;
    *error = round->noise / sqrt(fmax(point->samples_kept, 1));
    return true;
}

/* Whether the pooled figures still carry the differences between devices. */
static bool is_biased(const struct round *round) {
    double fastest_shift, fastest_error, shift, error;
    if (!shift_of(round, round->fastest, &fastest_shift, &fastest_error))
        return true;
    for (size_t i = 0; i < round->count; i++)
        if (shift_of(round, round->at[i].size, &shift, &error) &&
            fabs(shift / fastest_shift - 1) >
                TOLERATED_BIAS + CLEAR_ERRORS * hypot(error, fastest_error))
            return true;
    return false;
}

/* Every candidate gets the same share of its samples from this round's device, so that the device
 * favours none. If a bias remains, a second round cuts the scan's share of the samples to an
 * eighth. Any bias after that is drift, which more rounds would not remove. */
static void sample_for_devices(struct round *round) {
    bool first = round->stage == STAGE_CONFIRM, second = round->stage == STAGE_CONFIRM + 1;
    bool wanted = first || (second && is_biased(round));
    double share = first || !wanted ? 1 : 3;
    for (size_t i = 0; i < round->count; i++)
        wanted = wanted || round->at[i].samples > 0;
    for (size_t i = 0; wanted && i < round->count; i++)
        round->at[i].samples = share * kept_of(round->at[i].size);
}

/* Whether a round of the two smallest candidates adds little to the scan. */
static bool is_cheap(const struct round *round) {
    const struct points *points = &round->scan->points;
    double scan_ms = 0;
    for (size_t i = 0; i < points->count; i++)
        scan_ms += points->at[i]->samples_taken * points->at[i]->mean_ms;
    double round_ms = fmax(round->scan->model.goal.warmup + 1, 2) *
                      (2 * round->at[0].size->mean_ms + round->at[1].size->mean_ms);
    return round_ms <= fmax(CHEAP_SHARE * scan_ms, CHEAP_MS);
}

/* A device drifts, so a round always compares two sizes, and a cheap first round always runs. The
 * smallest candidates cost least, and the recommendation is usually one of them. */
static void sample_at_least_two(struct round *round) {
    size_t sampled = 0;
    for (size_t i = 0; i < round->count; i++)
        sampled += round->at[i].samples > 0;
    if (!sampled && (round->stage > STAGE_CONFIRM || !is_cheap(round)))
        return;
    for (size_t i = 0; i < round->count && sampled < 2; i++)
        if (round->at[i].samples <= 0) {
            round->at[i].samples = 1;
            sampled++;
        }
}

static struct task_step step_of(const struct round *round, const struct candidate *candidate,
                                double samples) {
    struct task_step step = {.batch = candidate->size->batch};
    if (round->search->settings->follows_goals) {
        step.goal = round->scan->model.goal;
        step.goal.min_samples = samples;
        step.goal.throughput_to_beat = candidate->size->throughput;
    }
    return step;
}

/* Two passes. On one device the largest size, which costs most, runs only once, in the middle. */
static bool ask(const struct round *round) {
    const struct candidate *sampled[MAX_CANDIDATES];
    size_t count = 0;
    for (const struct candidate *each = round->at; each < round->at + round->count; each++) {
        if (!(each->samples > 0))
            continue;
        sampled[count++] = each;
        search_explain(round->search,
                       "round %d measures batch %" PRId64 " again, for %.0f sample(s): "
                       "%+.1f%% from the fastest, error %.1f%%%s",
                       (int)(round->stage - STAGE_CONFIRM + 1), each->size->batch, each->samples,
                       100 * gain_of(round, each->size), 100 * error_of(round, each->size),
                       round->several_devices ? ", and the scan used several devices" : "");
    }
    if (!count)
        return false;
    size_t repeated = round->several_devices ? count : count - 1;
    struct search_task task = {round->stage, ROLE_CONFIRM, .needed = true, .fine = true};
    for (size_t turn = 0; turn < count + repeated; turn++) {
        const struct candidate *candidate = sampled[turn % count];
        struct task_step step =
            step_of(round, candidate, ceil(candidate->samples / (turn % count < repeated ? 2 : 1)));
        if (turn == 0)
            search_ask(round->search, task, step);
        else
            search_add_step(round->search, step);
    }
    return true;
}

bool auto_confirm(struct search *search, const struct scan_result *scan,
                  const struct recommendation *recommendation, int64_t stage) {
    struct round round = {search, scan, recommendation, stage, .noise = scan->model.noise};
    round.several_devices = used_several_devices(&scan->points);
    for (size_t i = 0; i < recommendation->sizes.count; i++) {
        const struct batch_stats *size = &recommendation->sizes.at[i];
        if (competes(&round, size) &&
            (!round.fastest || size->throughput > round.fastest->throughput))
            round.fastest = size;
    }
    if (!round.fastest)
        return false;
    choose_candidates(&round);
    if (round.count < 2)
        return false;
    sample_for_noise(&round);
    if (round.several_devices)
        sample_for_devices(&round);
    else
        sample_at_least_two(&round);
    return ask(&round);
}
