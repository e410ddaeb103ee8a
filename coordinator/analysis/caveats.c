#include "coordinator/analysis/caveats.h"

#include <math.h>

const char caveat_of_scope[] = "These figures time the model alone, without a server's queueing, "
                               "batching delay or network.";

static const struct batch_stats *chosen(const struct decision *decision) {
    return decision->winner ? decision->winner->recommendation.recommended : NULL;
}

static bool any_usable(const struct decision *decision) {
    for (size_t i = 0; i < decision->count; i++)
        if (decision->curves[i].recommendation.best)
            return true;
    return false;
}

static bool is_partial(const struct decision *decision) {
    for (size_t i = 0; i < decision->count; i++)
        if (decision->curves[i].curve->status == CURVE_PARTIAL)
            return true;
    return false;
}

static bool has_failed(const struct decision *decision) {
    return !any_usable(decision) && !is_partial(decision);
}

static bool is_over_budget(const struct decision *decision) {
    return !decision->winner && any_usable(decision);
}

static bool is_unverified(const struct decision *decision) {
    return decision->winner && !isnan(decision->winner->latency_budget_ms) &&
           !decision->winner->recommendation.budget_verified;
}

static bool has_few_samples(const struct decision *decision) {
    return decision->winner && chosen(decision)->samples_kept < 3;
}

static bool is_noisy(const struct decision *decision) {
    const struct batch_stats *size = chosen(decision);
    return size && size->interval_high - size->interval_low > 0.2 * size->throughput;
}

static bool is_near_limit(const struct decision *decision) {
    const struct batch_stats *size = chosen(decision);
    return size && size->memory_limit_bytes > 0 &&
           (double)size->memory_bytes > 0.9 * (double)size->memory_limit_bytes;
}

static bool has_flag(const struct decision *decision, int64_t flag) {
    return decision->winner && (chosen(decision)->point->flags & flag);
}

static bool is_unstable(const struct decision *decision) {
    return decision->winner && chosen(decision)->point->status == POINT_UNSTABLE;
}

static bool is_throttled(const struct decision *decision) {
    return has_flag(decision, FLAG_THROTTLED);
}

static bool is_disturbed(const struct decision *decision) {
    return has_flag(decision, FLAG_DISTURBED);
}

bool caveat_is_unchecked(const struct decision *decision) {
    return has_flag(decision, FLAG_UNCHECKED);
}

static bool is_check_off(const struct decision *decision) {
    return caveat_is_unchecked(decision) && decision->winner->attributes.tolerance_off;
}

static bool lacks_output(const struct decision *decision) {
    return caveat_is_unchecked(decision) && !is_check_off(decision);
}

static bool sags(const struct decision *decision) {
    double burst = NAN, sustained = NAN;
    for (size_t i = 0; decision->winner && i < decision->winner->curve->points.count; i++) {
        const struct point *point = decision->winner->curve->points.at[i];
        if (point->batch != chosen(decision)->batch || point->role == ROLE_SURPLUS)
            continue;
        double *slowest = point->flags & FLAG_SUSTAINED ? &sustained : &burst;
        *slowest = fmin(*slowest, point->throughput);
    }
    return sustained < 0.95 * burst;
}

static bool is_mixed(const struct decision *decision) {
    const struct rated_curve *first = &decision->curves[0];
    for (size_t i = 1; i < decision->count; i++)
        if (!text_equal(decision->curves[i].curve->content, first->curve->content) ||
            !text_equal(decision->curves[i].attributes.shape, first->attributes.shape))
            return true;
    return false;
}

const struct caveat caveat_list[] = {
    {"failed", "no backend gave a usable point", has_failed},
    {"over budget", "no batch size has a p99 within the budget", is_over_budget},
    {"partial", "a curve is unfinished, so the recommendation may still change", is_partial},
    {"unverified", "the p99 rests on under 300 samples, too few to verify the budget",
     is_unverified},
    {"few samples", "the throughput rests on one or two samples", has_few_samples},
    {"noisy", "the throughput's 95% interval is wider than 10% either way", is_noisy},
    {"near limit", "under a tenth of the memory is left", is_near_limit},
    {"sags", "the sustained run was over 5% slower than the short ones", sags},
    {"unstable", "the latencies never settled", is_unstable},
    {"throttled", "the GPU slowed down because of heat or a hardware alarm", is_throttled},
    {"disturbed", "another process used the GPU", is_disturbed},
    {"unchecked", "`tolerance` is false", is_check_off},
    {"unchecked", "the probe gave no output to check", lacks_output},
    {"mixed", "the backends ran different versions of the model", is_mixed},
    {0},
};
