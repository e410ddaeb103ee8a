/* The search `auto`. The largest sizes take most of a sweep's time and seldom change its answer, so
 * it learns the model's noise and warm-up on small sizes (auto_warmup.c), and samples a large size
 * only until its place in the order is clear.
 *
 * Terms. A rise is a size that is clearly faster than all sizes up to half its own. The knee is the
 * last rise, and the plateau is the sizes after it. A fall is a size that is clearly slower than
 * the one before: a dip if the next size recovers, else a cliff. A size is dear if building it
 * costs far more than sampling it. common/records/noise.h defines visits, rounds and moments.
 *
 * Method. The scan (auto_scan.c) goes up until the curve has levelled and its sizes are no longer
 * cheap. After that, each replay summarizes the counted points and asks for the first of these
 * tasks that is due: a round (auto_rounds.c); refine the gap around the latency budget, or verify
 * a p99; run the recommended size for seconds, or in a fresh probe. Any of them may change the
 * recommendation. The search ends when none is due.
 *
 * A sample of a generation may take many seconds. There the scan ends sooner, the rounds are few
 * and short, and a p99 is verified only if that is quick. Its throughput often still rises where
 * the cache no longer fits, so that gap is refined too. */
#include <math.h>

#include "coordinator/search/auto_rounds.h"
#include "coordinator/search/search.h"

/* Refining ends at this ratio of the sizes around the budget, which keeps the answer within 5%. */
#define CLOSE_ENOUGH 1.04
/* The same below a size that does not fit, where each miss costs a new load. */
#define CLOSE_TO_LIMIT 1.125

enum {
    INTERPOLATED_SIZES = 4, /* later sizes are bisected, which is fast on any shape of curve */
    MAX_REFINED = 32,       /* tasks; a tail that defeats so many has no clear crossing */
    SUSTAINED_SECONDS = 2,  /* long enough for power and heat limits to act */
    MAX_SUSTAINED_RUNS = 8, /* on a card that throttles, each run changes the recommendation */
    VERIFYING_MS = 30000,   /* the most that verifying a generation's p99 may take */
    UNVERIFIED_SAMPLES = 5, /* behind a recommendation's p99 where it would take longer */
    USUAL_FOLLOW_UPS = 3    /* points after the scan, for the estimate of progress */
};

struct curve_summary {
    struct search *search;
    struct scan_result scan;
    struct recommendation recommendation; /* has percentiles only if there is a budget */
    size_t taken[STAGE_PAIR];             /* sizes in each stage, for these settings */
    bool round_failed, verifying;
    int64_t next_round; /* its stage */
};

static bool is_inherited(const struct search *search, const struct point *point) {
    return point->started < search->settings->revised;
}

/* Counts the points of later stages, except those beyond the end of the scan or the spec. */
static void take_follow_ups(struct curve_summary *summary) {
    const struct search *search = summary->search;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct point *point = search->points->at[i];
        if (point->stage <= STAGE_SCAN || point->stage >= STAGE_PAIR ||
            point->batch > summary->scan.end || !search_allows(search->settings, point->batch))
            continue;
        search->plan->counted.at[i] = true;
        summary->verifying |= point->stage == STAGE_VERIFY && !is_inherited(search, point);
        if (!is_inherited(search, point) && !point_is_paused(point))
            summary->taken[point->stage]++;
        if (point->stage < STAGE_ROUND)
            continue;
        summary->round_failed = summary->round_failed || !recommend_uses_point(point);
        if (point->stage >= summary->next_round)
            summary->next_round = point->stage + 1;
    }
}

/* A lone dip or spike was picked for being extreme, so if it does not repeat, only the rounds
 * count. A dear size's visit stays: its two builds are all that such a curve shows of the drift. */
static void drop_flukes(const struct curve_summary *summary) {
    struct search *search = summary->search;
    for (size_t i = 0; i < summary->scan.lone.count; i++) {
        const struct point *first = summary->scan.lone.at[i];
        size_t place = 0, visits = 0, repeats = 0;
        for (size_t j = 0; j < search->points->count; j++) {
            const struct point *point = search->points->at[j];
            place = point == first ? j : place;
            if (point->batch != first->batch || !stage_is_round(point->stage) ||
                !point_usable(point))
                continue;
            visits++;
            repeats += fabs(log(point->throughput / first->throughput)) < AUTO_WORTHWHILE;
        }
        if (visits && !repeats && point_usable(first) && !point_is_dear(first))
            search->plan->counted.at[place] = false;
    }
}

/* As recommend(), from the counted points, and without percentiles unless a budget needs them. */
static void pool_sizes(struct curve_summary *summary) {
    const struct search *search = summary->search;
    struct budget budget = search->settings->budget;
    const struct point **counted = memory_resize(NULL, search->points->count, sizeof *counted);
    size_t count = 0;
    for (size_t i = 0; i < search->points->count; i++)
        if (search->plan->counted.at[search->index[i].point])
            counted[count++] = search->points->at[search->index[i].point];
    recommend_sorted(counted, count, budget, budget_is_set(budget), &summary->recommendation);
    free(counted);
}

/* A probe that has run other sizes may hold memory that a new process would not get, and reports
 * memory that this size does not need. */
static bool needs_fresh_probe(const struct curve_summary *summary, const struct batch_stats *size) {
    const struct point *above = search_counted_above(summary->search, size->batch);
    return !size->had_fresh_probe &&
           (size->memory_bytes > 0 || (above && above->status == POINT_OOM));
}

static void ask(struct curve_summary *summary, struct search_task task, struct task_step step) {
    task.needed = task.fine = true;
    search_ask(summary->search, task, step);
}

static int64_t generations_for_p99(const struct batch_stats *size) {
    return RECOMMEND_VERIFYING_SAMPLES * size->mean_ms <= VERIFYING_MS ? RECOMMEND_VERIFYING_SAMPLES
                                                                       : UNVERIFIED_SAMPLES;
}

/* A goal that goes on until the p99 of the size, which is NULL if it is new, is decided. For a
 * generation, it takes a set number of samples. */
static struct goal verifying_goal(const struct curve_summary *summary,
                                  const struct batch_stats *size) {
    struct goal goal = summary->scan.goal;
    goal.min_samples = 1;
    if (size && summary->search->settings->generates) {
        goal.min_samples = fmax((double)(generations_for_p99(size) - size->tail_samples), 1);
        return goal;
    }
    goal.budget_ms = fmax(summary->search->settings->budget.latency_ms, 0);
    goal.earlier_samples = size ? size->tail_samples : 0;
    goal.earlier_overruns = size ? size->overruns : 0;
    return goal;
}

/* A short run ends before power and heat limits act. */
static bool ask_sustained_run(struct curve_summary *summary) {
    const struct search_settings *settings = summary->search->settings;
    const struct batch_stats *size = summary->recommendation.recommended;
    if (!size || summary->taken[STAGE_SUSTAIN] >= MAX_SUSTAINED_RUNS ||
        search_peek(summary->search, STAGE_SUSTAIN, size->batch))
        return false;
    bool fresh = needs_fresh_probe(summary, size);
    if (!fresh && !settings->on_gpu)
        return false;
    struct task_step step = {size->batch, verifying_goal(summary, size)};
    step.goal.min_samples = settings->follows_goals || step.goal.budget_ms > 0;
    step.goal.throughput_to_beat = size->throughput;
    step.goal.min_seconds = settings->on_gpu ? SUSTAINED_SECONDS : 0;
    search_explain(summary->search, "batch %" PRId64 " is recommended, and runs again%s%s",
                   size->batch, fresh ? ", in a fresh probe to show its memory" : "",
                   settings->on_gpu ? ", for long enough to show throttling" : "");
    ask(summary, (struct search_task){STAGE_SUSTAIN, ROLE_CONFIRM, .fresh = fresh}, step);
    return true;
}

/* Whether the size has had no verification, or only parts of one, or one against another budget. */
static bool may_verify(const struct search *search, const struct batch_stats *size) {
    bool begun = false;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct point *point = search->points->at[i];
        if (point->stage != STAGE_VERIFY || point->batch != size->batch)
            continue;
        if (!point_usable(point) || !(point_is_paused(point) || is_inherited(search, point)))
            return false;
        begun = true;
    }
    return !begun || !recommend_refutes(size->overruns, size->tail_samples);
}

static bool verify(struct curve_summary *summary, const struct batch_stats *size) {
    if (recommend_verifies(size->overruns, size->tail_samples) ||
        (summary->search->settings->generates && size->tail_samples >= generations_for_p99(size)) ||
        summary->taken[STAGE_VERIFY] >= 2 * MAX_REFINED || !may_verify(summary->search, size))
        return false;
    search_explain(summary->search,
                   "batch %" PRId64 " runs again to verify its p99 (%.4g ms, from %" PRId64
                   " samples)",
                   size->batch, size->p99_ms, size->tail_samples);
    ask(summary, (struct search_task){STAGE_VERIFY, .role = ROLE_CONFIRM},
        (struct task_step){size->batch, verifying_goal(summary, size)});
    return true;
}

/* How far along a straight line between two sizes a time crosses its limit; NAN without one. */
static double share_of_gap(double within_ms, double within_p99_ms, double over_ms,
                           double limit_ms) {
    double tail = within_p99_ms / within_ms;
    return (limit_ms - within_p99_ms) / (fmax(over_ms * tail, limit_ms) - within_p99_ms + 1e-12);
}

/* Where the budget is first crossed, but far enough from both sizes to narrow the gap. This tries
 * few sizes, so the 2% rule seldom recommends one below the crossing. */
static int64_t crossing(const struct batch_stats *within, const struct batch_stats *over,
                        struct budget budget) {
    double share = fmin(
        share_of_gap(within->mean_ms, within->p99_ms, over->mean_ms, budget.latency_ms),
        fmin(share_of_gap(within->ttft_ms, within->ttft_p99_ms, over->ttft_ms, budget.ttft_ms),
             share_of_gap(within->tpot_ms, within->tpot_p99_ms, over->tpot_ms, budget.tpot_ms)));
    double batch = floor(within->batch + share * (over->batch - within->batch));
    batch = fmin(batch, ceil(over->batch / CLOSE_ENOUGH));
    batch = fmax(batch, floor(within->batch * CLOSE_ENOUGH));
    return (int64_t)fmin(fmax(batch, within->batch + 1.0), over->batch - 1.0);
}

/* For a size between two of the scan's. */
static struct task_step refining_step(const struct curve_summary *summary, int64_t batch) {
    const struct search_settings *settings = summary->search->settings;
    struct task_step step = {.batch = batch};
    if (settings->follows_goals) {
        step.goal = summary->scan.goal;
        /* A tenth of a verification shows most of a tail. */
        step.goal.min_samples =
            settings->generates ? TOKENS_FEW_SAMPLES : RECOMMEND_VERIFYING_SAMPLES / 10.0;
    }
    return step;
}

/* Bisects towards the size that did not fit, for as long as the largest is the recommended one. A
 * server that is full queues, which fails the point. */
static bool approach_limit(struct curve_summary *summary) {
    const struct search_settings *settings = summary->search->settings;
    const struct batch_stats *size = summary->recommendation.recommended;
    if (!settings->generates || !size)
        return false;
    const struct point *above = search_counted_above(summary->search, size->batch);
    if (!above || (above->status != POINT_OOM && above->status != POINT_FAILED) ||
        !search_may_bisect(above) || above->batch <= size->batch * CLOSE_TO_LIMIT)
        return false;
    int64_t batch = sizes_between(settings, size->batch, above->batch);
    if (!batch || search_peek(summary->search, STAGE_REFINE, batch))
        return false;
    search_explain(summary->search,
                   "batch %" PRId64 " is next: the throughput still rises at %" PRId64
                   ", and %" PRId64 " does not fit",
                   batch, size->batch, above->batch);
    ask(summary, (struct search_task){.stage = STAGE_REFINE}, refining_step(summary, batch));
    return true;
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
    bool verifying = summary->taken[STAGE_VERIFY] >= 2 && !settings->generates;
    if (verifying && within && verify(summary, within))
        return true;
    if (!verifying && within && over && over->batch == above->batch &&
        summary->taken[STAGE_REFINE] < INTERPOLATED_SIZES)
        batch = crossing(within, over, settings->budget);
    struct task_step step = refining_step(summary, batch);
    if (verifying)
        step.goal = verifying_goal(summary, NULL);
    search_explain(summary->search,
                   "batch %" PRId64 " is next: p99 passes the budget between %" PRId64
                   " and %" PRId64,
                   batch, low, above->batch);
    ask(summary, (struct search_task){.stage = verifying ? STAGE_VERIFY : STAGE_REFINE}, step);
    return true;
}

/* A size that fails its verification is over the budget, so the next replay goes lower. */
static bool meet_budget(struct curve_summary *summary) {
    const struct recommendation *recommendation = &summary->recommendation;
    struct budget budget = summary->search->settings->budget;
    if (!budget_is_set(budget))
        return false;
    size_t end = recommendation->sizes.count;
    while (end > 0 && !recommendation->sizes.at[end - 1].within_budget)
        end--;
    const struct batch_stats *within = end ? &recommendation->sizes.at[end - 1] : NULL;
    const struct batch_stats *over =
        end < recommendation->sizes.count ? &recommendation->sizes.at[end] : NULL;
    /* Among few samples, one spike or a cold call is the p99. A few more would not change that. */
    bool doubtful =
        over &&
        (budget_share(budget, over->p50_ms, over->ttft_ms, over->tpot_ms) <= 1 ||
         point_left_cold(over->point)) &&
        (!summary->search->settings->generates || generations_for_p99(over) > UNVERIFIED_SAMPLES);
    return (doubtful && verify(summary, over)) || refine(summary, within, over) ||
           (recommendation->recommended && verify(summary, recommendation->recommended));
}

static bool ask_turn(struct curve_summary *summary) {
    const struct batch_stats *size = summary->recommendation.recommended;
    int64_t turn = summary->search->settings->turn;
    if (!turn || !size || search_peek(summary->search, turn, size->batch))
        return false;
    auto_rounds_ask_turn(summary->search, &summary->scan, size);
    return true;
}

static bool ask_follow_up(struct curve_summary *summary) {
    take_follow_ups(summary);
    drop_flukes(summary);
    pool_sizes(summary);
    /* Later samples could undo a verification, so the rounds end with the first. */
    if (!summary->round_failed && !summary->verifying && !summary->taken[STAGE_SUSTAIN] &&
        auto_rounds_after_scan(summary->search, &summary->scan, &summary->recommendation,
                               summary->next_round))
        return true;
    const struct noise *noise = &summary->recommendation.noise;
    if (approach_limit(summary) || meet_budget(summary) || ask_sustained_run(summary) ||
        ask_turn(summary))
        return true;
    search_explain(summary->search,
                   "the noise is %.1f%% between samples, %.1f%% between moments and %.1f%% between "
                   "processes",
                   100 * noise->sample, 100 * noise->moment, 100 * noise->process);
    return false;
}

static const char *plan(struct search *search) {
    struct curve_summary summary = {.search = search, .next_round = STAGE_ROUND};
    const char *reason = auto_scan(search, &summary.scan);
    if (!reason) {
        auto_rounds_during_scan(search, &summary.scan);
        search_ask_scan(search, summary.scan.next, summary.scan.lookahead, sizes_after);
        search->plan->points_left += USUAL_FOLLOW_UPS;
    } else if (summary.scan.points.count && ask_follow_up(&summary)) {
        reason = NULL;
    }
    recommendation_free(&summary.recommendation);
    free(summary.scan.points.at);
    free(summary.scan.lone.at);
    return reason;
}

const struct search_strategy search_auto = {
    .schema = {.name = "auto",
               .help = "scans to the plateau, confirms close sizes and meets the latency budget"},
    .plan = plan,
};
