/* The search `auto`. The largest sizes take most of a sweep's time and seldom change its answer, so
 * it learns the model's noise and warm-up on small sizes (auto_noise.c), and samples a large size
 * only until its place in the order is clear.
 *
 * Terms. A rise is a size that is clearly faster than all sizes up to half its own. The knee is the
 * last rise, and the plateau is the sizes after it. A fall is a size that is clearly slower than
 * the one before: a dip if the next size recovers, else a cliff. The trend is a fit of a fixed cost
 * plus a cost per item to the plateau. Noise, errors and gains are relative.
 *
 * Method. The scan (auto_scan.c) goes up until it is three doublings past the knee and the trend
 * predicts no worthwhile gain. After that, each replay summarizes the counted points and asks for
 * the first of these tasks that is due: confirm the order of close sizes (auto_confirm.c); refine
 * the gap around the latency budget, or verify a p99; run the recommended size for seconds, or in
 * a fresh probe. Any of them may change the recommendation. The search ends when none is due. */
#include <math.h>

#include "coordinator/search/auto_confirm.h"

/* A size that fills this share of the memory is close to the limit. */
#define NEARLY_FULL 0.8
/* Refining ends at this ratio of the sizes around the budget, which keeps the answer within 5%. */
#define CLOSE_ENOUGH 1.04

enum {
    REFINING_SAMPLES = 30,  /* show most of a tail, at a tenth of the cost of verifying it */
    INTERPOLATED_SIZES = 4, /* later sizes are bisected, which is fast on any shape of curve */
    MAX_REFINED = 32,       /* refining and verifying tasks at which refining stops, */
    MAX_VERIFIED = 48,      /* so that some are left to verify its result */
    SUSTAINED_SECONDS = 2,  /* long enough for power and heat limits to act */
    MAX_SUSTAINED_RUNS = 8, /* on a card that throttles, each run changes the recommendation */
    USUAL_FOLLOW_UPS = 3    /* points after the scan, for the estimate of progress */
};

struct curve_summary {
    struct search *search;
    struct scan_result scan;
    struct recommendation recommendation; /* has percentiles only if there is a budget */
    size_t taken[STAGE_COUNT];            /* points in each stage */
    int64_t next_round;                   /* the stage of the next confirmation */
    bool round_failed;
};

/* Counts the points of later stages, except those beyond the end of the scan. */
static void take_follow_ups(struct curve_summary *summary) {
    const struct search *search = summary->search;
    const struct scan_result *scan = &summary->scan;
    int64_t end = scan->first_failure ? scan->first_failure->batch - 1
                                      : scan->points.at[scan->points.count - 1]->batch;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct point *point = search->points->at[i];
        if (point->stage <= STAGE_SCAN || point->stage >= STAGE_COUNT || point->batch > end)
            continue;
        search->plan->counted.at[i] = true;
        summary->taken[point->stage]++;
        if (point->stage < STAGE_CONFIRM)
            continue;
        summary->round_failed = summary->round_failed || !recommend_uses_point(point);
        if (point->stage >= summary->next_round)
            summary->next_round = point->stage + 1;
    }
}

/* As recommend(), from the counted points, and without percentiles unless a budget needs them. */
static void pool_sizes(struct curve_summary *summary) {
    const struct search *search = summary->search;
    double budget_ms = search->settings->latency_budget_ms;
    const struct point **counted = memory_resize(NULL, search->points->count, sizeof *counted);
    size_t count = 0;
    for (size_t i = 0; i < search->points->count; i++)
        if (search->plan->counted.at[search->index[i].point])
            counted[count++] = search->points->at[search->index[i].point];
    recommend_sorted(counted, count, budget_ms, !isnan(budget_ms), &summary->recommendation);
    free(counted);
}

static bool is_near_memory_limit(const struct curve_summary *summary,
                                 const struct batch_stats *size) {
    if (size->memory_limit_bytes > 0 &&
        size->memory_bytes >= NEARLY_FULL * size->memory_limit_bytes)
        return true;
    const struct point *above = search_counted_above(summary->search, size->batch);
    return above && above->status == POINT_OOM;
}

/* A short run ends before power and heat limits act, and a probe that has run other sizes may hold
 * memory that a new process would not get. */
static bool ask_sustained_run(struct curve_summary *summary) {
    const struct search_settings *settings = summary->search->settings;
    const struct batch_stats *size = summary->recommendation.recommended;
    if (!size || summary->taken[STAGE_SUSTAIN] >= MAX_SUSTAINED_RUNS ||
        search_peek(summary->search, STAGE_SUSTAIN, size->batch))
        return false;
    struct search_task task = {STAGE_SUSTAIN, ROLE_CONFIRM, .needed = true, .fine = true};
    task.fresh = is_near_memory_limit(summary, size);
    if (!task.fresh && !settings->on_gpu)
        return false;
    struct task_step step = {size->batch, summary->scan.model.goal};
    step.goal.min_samples = settings->follows_goals ? 1 : 0;
    step.goal.throughput_to_beat = size->throughput;
    step.goal.min_seconds = settings->on_gpu ? SUSTAINED_SECONDS : 0;
    search_explain(summary->search, "batch %" PRId64 " is recommended, and runs again%s%s",
                   size->batch,
                   task.fresh ? ", in a fresh probe as it is near the memory limit" : "",
                   settings->on_gpu ? ", for long enough to show throttling" : "");
    search_ask(summary->search, task, step);
    return true;
}

static void ask(struct curve_summary *summary, int64_t stage, enum point_role role,
                struct task_step step) {
    search_ask(summary->search, (struct search_task){stage, role, .needed = true, .fine = true},
               step);
}

static struct goal goal_of(const struct curve_summary *summary, double samples) {
    struct goal goal = summary->scan.model.goal;
    goal.min_samples = samples;
    goal.budget_ms = summary->search->settings->latency_budget_ms;
    return goal;
}

static bool verify(struct curve_summary *summary, const struct batch_stats *size) {
    if (size->tail_samples >= RECOMMEND_VERIFYING_SAMPLES ||
        summary->taken[STAGE_VERIFY] >= MAX_VERIFIED ||
        search_peek(summary->search, STAGE_VERIFY, size->batch))
        return false;
    search_explain(summary->search,
                   "batch %" PRId64 " runs again to verify its p99 (%.4g ms, from %" PRId64
                   " samples)",
                   size->batch, size->p99_ms, size->tail_samples);
    ask(summary, STAGE_VERIFY, ROLE_CONFIRM,
        (struct task_step){size->batch, goal_of(summary, RECOMMEND_VERIFYING_SAMPLES)});
    return true;
}

/* Where a straight line between two sizes crosses the budget, but far enough from both to narrow
 * the gap. This tries few sizes, so the 2% rule seldom recommends one below the crossing. */
static int64_t crossing(const struct batch_stats *within, const struct batch_stats *over,
                        double budget_ms) {
    double tail = within->p99_ms / within->mean_ms;
    double share = (budget_ms - within->p99_ms) /
                   (fmax(over->mean_ms * tail, budget_ms) - within->p99_ms + 1e-12);
    double batch = floor(within->batch + share * (over->batch - within->batch));
    batch = fmin(batch, ceil(over->batch / CLOSE_ENOUGH));
    batch = fmax(batch, floor(within->batch * CLOSE_ENOUGH));
    return (int64_t)fmin(fmax(batch, within->batch + 1.0), over->batch - 1.0);
}

/* `within` is the largest size that meets the budget and `over` the next; either may be NULL. */
static bool refine(struct curve_summary *summary, const struct batch_stats *within,
                   const struct batch_stats *over) {
    const struct search_settings *settings = summary->search->settings;
    int64_t low = within ? within->batch : 0;
    const struct point *above = search_counted_above(summary->search, low);
    if (settings->batch_size_count || !above || !recommend_uses_point(above) ||
        above->status == POINT_WRONG ||
        summary->taken[STAGE_REFINE] + summary->taken[STAGE_VERIFY] >= MAX_REFINED)
        return false;
    int64_t batch = sizes_between(settings, low, above->batch);
    if (!batch || above->batch <= low * CLOSE_ENOUGH)
        return false;
    /* A third verification means that short runs miss the tail, so each size is verified. */
    bool verifying = summary->taken[STAGE_VERIFY] >= 2;
    if (verifying && within && verify(summary, within))
        return true;
    if (!verifying && within && over && over->batch == above->batch &&
        summary->taken[STAGE_REFINE] < INTERPOLATED_SIZES)
        batch = crossing(within, over, settings->latency_budget_ms);
    struct task_step step = {.batch = batch};
    if (verifying || settings->follows_goals)
        step.goal = goal_of(summary, verifying ? RECOMMEND_VERIFYING_SAMPLES : REFINING_SAMPLES);
    search_explain(summary->search,
                   "batch %" PRId64 " is next: p99 passes %g ms between %" PRId64 " and %" PRId64,
                   batch, settings->latency_budget_ms, low, above->batch);
    ask(summary, verifying ? STAGE_VERIFY : STAGE_REFINE, ROLE_SEARCH, step);
    return true;
}

/* A size that fails its verification is over the budget, so the next replay goes lower. */
static bool meet_budget(struct curve_summary *summary) {
    const struct recommendation *recommendation = &summary->recommendation;
    double budget_ms = summary->search->settings->latency_budget_ms;
    if (isnan(budget_ms))
        return false;
    size_t end = recommendation->sizes.count;
    while (end > 0 && !(recommendation->sizes.at[end - 1].p99_ms <= budget_ms))
        end--;
    const struct batch_stats *within = end ? &recommendation->sizes.at[end - 1] : NULL;
    const struct batch_stats *over =
        end < recommendation->sizes.count ? &recommendation->sizes.at[end] : NULL;
    /* Among few samples, one spike or a cold call is the p99. */
    bool doubtful = over && (over->p50_ms <= budget_ms || point_left_cold(over->point));
    return (doubtful && verify(summary, over)) || refine(summary, within, over) ||
           (recommendation->recommended && verify(summary, recommendation->recommended));
}

static bool ask_follow_up(struct curve_summary *summary) {
    noise_model_fit_warmup(&summary->scan.model, &summary->scan.points);
    take_follow_ups(summary);
    pool_sizes(summary);
    bool may_confirm = !summary->round_failed && summary->next_round < STAGE_COUNT;
    if (may_confirm && auto_confirm(summary->search, &summary->scan, &summary->recommendation,
                                    summary->next_round))
        return true;
    search_explain(summary->search, "confirmation ends after %d round(s): %s (noise %.1f%%)",
                   (int)(summary->next_round - STAGE_CONFIRM),
                   may_confirm             ? "no order is in doubt"
                   : summary->round_failed ? "the last failed"
                                           : "that is the limit",
                   100 * summary->scan.model.noise);
    return meet_budget(summary) || ask_sustained_run(summary);
}

static const char *plan(struct search *search) {
    struct curve_summary summary = {.search = search, .next_round = STAGE_CONFIRM};
    const char *reason = auto_scan(search, &summary.scan);
    if (!reason)
        search->plan->points_left += USUAL_FOLLOW_UPS;
    else if (summary.scan.points.count && ask_follow_up(&summary))
        reason = NULL;
    recommendation_free(&summary.recommendation);
    free(summary.scan.points.at);
    return reason;
}

const struct search_strategy search_auto = {
    .schema = {.name = "auto",
               .help = "scans to the plateau, confirms close sizes and meets the latency budget"},
    .plan = plan,
};
