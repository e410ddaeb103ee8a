/* Confirmation: sizes whose order is in doubt are measured again in one job, so on one device,
 * taking turns. */
#include <math.h>
#include <string.h>

#include "coordinator/search/auto.h"

enum {
    MAX_CANDIDATES = TASK_MAX_STEPS / 2
};

/* The leader stands once no other size, given one standard error, is this much faster. */
#define TOLERATED_LOSS 0.04
/* Standard errors within which a size contends, and beyond which a bias is real. */
#define CLEAR_ERRORS 2.0
/* The standard error that the recommendation's throughput may have. */
#define RECOMMENDED_ERROR 0.023
/* How much two devices of one class may differ without being named as slow. */
#define DEVICE_SPREAD 0.1
/* How far pooled figures may stray, beyond the noise, from those that were taken side by side. */
#define TOLERATED_BIAS 0.005
/* A round is cheap if it adds this share to the climb, or takes this long. */
#define CHEAP_SHARE 0.1
#define CHEAP_MS 1000

struct candidate {
    const struct batch_stats *size;
    double max_gain; /* the most that it may gain on the leader */
    double samples;  /* to take in this round */
};

struct round {
    const struct survey *survey;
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

static bool competes(const struct survey *survey, const struct batch_stats *size) {
    double budget_ms = survey->search->settings->latency_budget_ms;
    return !auto_left_cold(size->point) && !(size->p99_ms > budget_ms);
}

static bool used_several_devices(const struct points *points) {
    for (size_t i = 1; i < points->count; i++)
        if (strcmp(points->at[i]->device, points->at[0]->device) != 0)
            return true;
    return false;
}

/* Keeps the most promising, in ascending order. */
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
    const struct recommendation *choice = &round->survey->choice;
    double reach = RECOMMEND_TOLERANCE + (round->several_devices ? DEVICE_SPREAD : 0);
    for (size_t i = 0; i < choice->sizes.count; i++) {
        const struct batch_stats *size = &choice->sizes.at[i];
        double max_gain = size == round->fastest || size == choice->recommended
                              ? INFINITY
                              : gain_of(round, size) + CLEAR_ERRORS * error_of(round, size);
        if (competes(round->survey, size) && max_gain >= -reach)
            admit(round, (struct candidate){size, max_gain, 0});
    }
}

static void want_samples(struct round *round, const struct batch_stats *size, double total) {
    for (size_t i = 0; i < round->count; i++)
        if (round->at[i].size == size) {
            /* A few more samples often decide it, so a round goes only part of the way. */
            double more =
                fmin(total - kept_of(size), kept_of(size) + 2 + round->survey->habits.warmup);
            round->at[i].samples = fmax(round->at[i].samples, floor(more + 0.5));
        }
}

/* Shares the samples that would tell each contender from the leader so that they cost least: in
 * inverse proportion to the root of a sample's time. */
static void sample_for_noise(struct round *round) {
    const struct batch_stats *fastest = round->fastest,
                             *recommended = round->survey->choice.recommended;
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

/* A size's throughput in the latest round over its pooled one, and the error of that ratio. */
static bool shift_of(const struct round *round, const struct batch_stats *size, double *shift,
                     double *error) {
    const struct point *point =
        search_peek(round->survey->search, round->survey->last_round, size->batch);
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

/* Every contender gets the same share of its samples from the new device, which therefore favours
 * none. If a bias is left, a second round thins the climb's devices to an eighth; what looks like
 * one after that is drift, which no number of rounds would end. */
static void sample_for_devices(struct round *round) {
    bool first = !round->survey->last_round, second = round->survey->last_round == STAGE_CONFIRM;
    bool wanted = first || (second && is_biased(round));
    double share = first || !wanted ? 1 : 3;
    for (size_t i = 0; i < round->count; i++)
        wanted = wanted || round->at[i].samples > 0;
    for (size_t i = 0; wanted && i < round->count; i++)
        round->at[i].samples = share * kept_of(round->at[i].size);
}

/* Whether a round of the two smallest contenders adds little to the climb. */
static bool is_cheap(const struct round *round) {
    const struct survey *survey = round->survey;
    double scan_ms = 0;
    for (size_t i = 0; i < survey->climbed.count; i++)
        scan_ms += survey->climbed.at[i]->samples_taken * survey->climbed.at[i]->mean_ms;
    double round_ms = fmax(survey->habits.warmup + 1, 2) *
                      (2 * round->at[0].size->mean_ms + round->at[1].size->mean_ms);
    return round_ms <= fmax(CHEAP_SHARE * scan_ms, CHEAP_MS);
}

/* A device drifts too, so a round always compares two sizes, and a close race always gets a round.
 * The smallest contenders cost least, and are those that the recommendation lies between. */
static void sample_at_least_two(struct round *round) {
    size_t sampled = 0;
    for (size_t i = 0; i < round->count; i++)
        sampled += round->at[i].samples > 0;
    if (!sampled && (round->survey->last_round || !is_cheap(round)))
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
    if (round->survey->search->settings->follows_goals) {
        step.goal = round->survey->habits;
        step.goal.min_samples = samples;
        step.goal.throughput_to_beat = candidate->size->throughput;
    }
    return step;
}

/* Two passes. On one device the largest size, which costs most, needs only the turn in the middle.
 */
static bool ask(const struct round *round, struct search *search, int64_t stage) {
    const struct candidate *sampled[MAX_CANDIDATES];
    size_t count = 0;
    for (size_t i = 0; i < round->count; i++)
        if (round->at[i].samples > 0)
            sampled[count++] = &round->at[i];
    if (!count)
        return false;
    size_t repeated = round->several_devices ? count : count - 1;
    struct search_task task = {.stage = stage, .role = ROLE_CONFIRM, .needed = true, .fine = true};
    for (size_t turn = 0; turn < count + repeated; turn++) {
        const struct candidate *candidate = sampled[turn % count];
        struct task_step step =
            step_of(round, candidate, ceil(candidate->samples / (turn % count < repeated ? 2 : 1)));
        if (turn == 0)
            search_ask(search, task, step);
        else
            search_add_step(search, step);
    }
    return true;
}

bool auto_confirm(struct survey *survey) {
    int64_t stage = survey->last_round ? survey->last_round + 1 : STAGE_CONFIRM;
    struct round round = {.survey = survey,
                          .noise = auto_noise(&survey->habits),
                          .several_devices = used_several_devices(&survey->climbed)};
    for (size_t i = 0; i < survey->choice.sizes.count; i++) {
        const struct batch_stats *size = &survey->choice.sizes.at[i];
        if (competes(survey, size) &&
            (!round.fastest || size->throughput > round.fastest->throughput))
            round.fastest = size;
    }
    if (!round.fastest || survey->round_failed || stage >= STAGE_COUNT)
        return false;
    choose_candidates(&round);
    if (round.count < 2)
        return false;
    sample_for_noise(&round);
    if (round.several_devices)
        sample_for_devices(&round);
    else
        sample_at_least_two(&round);
    return ask(&round, survey->search, stage);
}
