#include "coordinator/analysis/caveats.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/limit.h"
#include "coordinator/analysis/remarks.h"

#define SCOPE_OF_CALLS                                                                             \
    "figures time the model alone, without a server's queueing, batching delay or network."
#define SCOPE_OF_GENERATION                                                                        \
    "Generation is timed in whole batches that start together. Where requests arrive over time, "  \
    "they also queue,\nand new prompts delay the tokens of others."

const char *caveat_of_scope(const struct decisions *decisions) {
    size_t generating = 0;
    for (size_t i = 0; i < decisions->curves.count; i++)
        generating += rated_curve_generates(&decisions->curves.at[i]);
    if (!generating)
        return "These " SCOPE_OF_CALLS;
    return generating == decisions->curves.count ? SCOPE_OF_GENERATION
                                                 : SCOPE_OF_GENERATION
               "\nThe other " SCOPE_OF_CALLS;
}

const char caveat_of_queueing[] = "Items/s under a budget leave out queueing, so a server sustains "
                                  "less: `batchsweep capacity` says how much.";

bool caveat_of_queueing_applies(const struct decisions *decisions) {
    for (size_t i = 0; i < decisions->curves.count; i++)
        if (!isnan(decisions->curves.at[i].budget.latency_ms) &&
            decisions->curves.at[i].recommendation.best &&
            !rated_curve_generates(&decisions->curves.at[i]))
            return true;
    return false;
}

static const struct batch_stats *chosen(const struct decision *decision) {
    return decision->winner ? decision->winner->recommendation.recommended : NULL;
}

static bool any_usable(const struct decision *decision) {
    for (size_t i = 0; i < decision->count; i++)
        if (decision->curves[i].recommendation.best && !decision->curves[i].curve->source_only)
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

static void add_excess(struct text *text, const char *name, double p99_ms, double limit_ms) {
    if (p99_ms > limit_ms)
        text_add_item(text, " and ", "a p99 %s of %.*f ms (budget %g)", name,
                      p99_ms < 10 ? 2 : p99_ms < 100, p99_ms, limit_ms);
}

/* A generation has several limits, so it says which are broken. */
static char *why_over_budget(const struct decision *decision) {
    struct rated_size closest = decision_closest(decision);
    if (!closest.size || !rated_curve_generates(closest.rated))
        return NULL;
    struct budget budget = closest.rated->budget;
    struct text excess = {0};
    add_excess(&excess, "TTFT", closest.size->ttft_p99_ms, budget.ttft_ms);
    add_excess(&excess, "TPOT", closest.size->tpot_p99_ms, budget.tpot_ms);
    add_excess(&excess, "latency", closest.size->p99_ms, budget.latency_ms);
    char *detail =
        excess.length ? text_format("the closest is batch %" PRId64 " on %s, with %s",
                                    closest.size->batch, closest.rated->curve->backend, excess.data)
                      : NULL;
    free(excess.data);
    return detail;
}

static bool is_unverified(const struct decision *decision) {
    return decision->winner && budget_is_set(decision->winner->budget) &&
           !decision->winner->recommendation.budget_verified;
}

/* The search does not verify a slow generation by itself. */
static char *why_unverified(const struct decision *decision) {
    if (!rated_curve_generates(decision->winner))
        return NULL;
    const struct batch_stats *size = chosen(decision);
    int needed = size->tail_samples < RECOMMEND_VERIFYING_SAMPLES ? RECOMMEND_VERIFYING_SAMPLES
                                                                  : RECOMMEND_MAX_VERIFYING;
    struct text text = {0};
    text_addf(&text, "the p99 rests on %" PRId64 " sample%s", size->tail_samples,
              text_plural((size_t)size->tail_samples));
    if (size->overruns)
        text_addf(&text, ", %" PRId64 " of them over the budget", size->overruns);
    text_addf(&text,
              "; to verify it, run with --batch-sizes %" PRId64 " --search all --measure "
              "num_steps=%d -o other.h5, and a `point_timeout_s` of %.0f or more",
              size->batch, needed, 60 * ceil(1.25 * needed * size->mean_ms / 60e3));
    return text_take(&text);
}

/* A generation's scan ends at the sweep's budget, which a report may have raised. */
static bool is_cut_short(const struct decision *decision) {
    for (size_t i = 0; i < decision->count; i++) {
        const struct recommendation *found = &decision->curves[i].recommendation;
        const struct batch_stats *last = recommend_size_at(found, found->max_batch);
        if (text_equal(decision->curves[i].curve->stop_reason, "over_budget") && last &&
            last->within_budget)
            return true;
    }
    return false;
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

static bool is_unchecked(const struct decision *decision) {
    return has_flag(decision, FLAG_UNCHECKED);
}

static char *why_unchecked(const struct decision *decision) {
    return text_copy(remarks_why_unchecked(decision->winner));
}

static const struct point *fault_of(const struct rated_curve *rated) {
    return limit_find(rated->curve, &rated->recommendation, rated->budget);
}

/* Whether a rival, at its recommended size, was faster than the winner is up to that size. */
static bool was_leading(const struct rated_curve *rival, const struct rated_curve *winner) {
    const struct batch_stats *reached = rival->recommendation.recommended;
    for (size_t i = 0; i < winner->recommendation.sizes.count; i++) {
        const struct batch_stats *size = &winner->recommendation.sizes.at[i];
        if (size->batch <= reached->batch && size->throughput >= reached->throughput)
            return false;
    }
    return true;
}

/* The winner if a fault cut it short, else a rival that might have won without its fault. */
static const struct rated_curve *limited_curve(const struct decision *decision) {
    if (!decision->winner || fault_of(decision->winner))
        return decision->winner;
    for (size_t i = 0; i < decision->count; i++)
        if (!decision->curves[i].curve->source_only && fault_of(&decision->curves[i]) &&
            was_leading(&decision->curves[i], decision->winner))
            return &decision->curves[i];
    return NULL;
}

static bool is_limited(const struct decision *decision) {
    return limited_curve(decision) != NULL;
}

static char *why_limited(const struct decision *decision) {
    const struct rated_curve *rated = limited_curve(decision);
    char *cause = limit_explain(rated->curve, fault_of(rated));
    if (rated == decision->winner)
        return cause;
    char *label = curve_label(rated->curve);
    char *detail = text_format("%s might have won, but its %s", label, cause);
    free(label);
    free(cause);
    return detail;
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
        if (!text_equal(decision->curves[i].attributes.computation.hex,
                        first->attributes.computation.hex))
            return true;
    return false;
}

const struct caveat caveat_list[] = {
    {"failed", "no backend gave a usable point", has_failed, NULL},
    {"over budget", "no batch size has a p99 within the budget", is_over_budget, why_over_budget},
    {"limited",
     "a larger size was wrong, crashed, timed out or failed, so the batch may be too small",
     is_limited, why_limited},
    {"cut short",
     "the search ended at a tighter budget; run again with this one to try larger sizes",
     is_cut_short, NULL},
    {"partial", "a curve is unfinished, so the recommendation may still change", is_partial, NULL},
    {"unverified", "the p99 rests on samples that are too few to verify the budget", is_unverified,
     why_unverified},
    {"few samples", "the throughput rests on one or two samples", has_few_samples, NULL},
    {"noisy", "the throughput's 95% interval is wider than 10% either way", is_noisy, NULL},
    {"near limit", "under a tenth of the memory is left", is_near_limit, NULL},
    {"sags", "the sustained run was over 5% slower than the short ones", sags, NULL},
    {"unstable", "the latencies never settled", is_unstable, NULL},
    {"throttled", "the GPU slowed down because of heat or a hardware alarm", is_throttled, NULL},
    {"disturbed", "another process used the GPU", is_disturbed, NULL},
    {"unchecked", "the outputs could not be checked", is_unchecked, why_unchecked},
    {"mixed", "the backends ran different versions of the model", is_mixed, NULL},
    {0},
};

char *caveat_explain(const struct caveat *caveat, const struct decision *decision) {
    char *detail = caveat->detail ? caveat->detail(decision) : NULL;
    return detail ? detail : text_copy(caveat->meaning);
}

char *caveat_details(const struct decision *decision) {
    struct text line = {0};
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++) {
        if (!caveat->detail || !caveat->applies(decision))
            continue;
        char *detail = caveat->detail(decision);
        if (detail)
            text_add_item(&line, "; ", "%s: %s", caveat->word, detail);
        free(detail);
    }
    return text_take(&line);
}
