/* The latency budget: finds the largest size within it, and verifies the recommendation's p99. A
 * size that fails falls out of the budget, so the next call moves down by itself. */
#include <math.h>

#include "coordinator/search/auto.h"

/* The sizes on either side of the budget end up this close, which is inside the promised 5%. */
#define CLOSE_ENOUGH 1.04

enum {
    /* Enough to see most of a tail, at a tenth of the price of verifying it. */
    REFINING_SAMPLES = 30,
    /* Later sizes are found by halving, which no shape of curve can slow down. */
    INTERPOLATED_SIZES = 4,
    /* Refining leaves some jobs over for verifying what it has found. */
    MAX_REFINED = 32,
    MAX_VERIFIED = 48
};

static void ask(struct survey *survey, int64_t stage, enum point_role role, struct task_step step) {
    search_ask(survey->search,
               (struct search_task){.stage = stage, .role = role, .needed = true, .fine = true},
               step);
}

/* After two verifications that did not settle it, the tail is evidently one that few samples miss.
 * From then on every size is verified before the search builds on it. */
static bool has_long_tail(const struct survey *survey) {
    return survey->taken[STAGE_VERIFY] >= 2;
}

static struct goal goal_of(const struct survey *survey, double samples) {
    struct goal goal = survey->habits;
    goal.min_samples = samples;
    goal.budget_ms = survey->search->settings->latency_budget_ms;
    return goal;
}

static bool verify(struct survey *survey, const struct batch_stats *size) {
    if (size->tail_samples >= RECOMMEND_VERIFYING_SAMPLES ||
        survey->taken[STAGE_VERIFY] >= MAX_VERIFIED ||
        search_peek(survey->search, STAGE_VERIFY, size->batch))
        return false;
    ask(survey, STAGE_VERIFY, ROLE_CONFIRM,
        (struct task_step){size->batch, goal_of(survey, RECOMMEND_VERIFYING_SAMPLES)});
    return true;
}

/* Where a straight line between two sizes crosses the budget, kept far enough from both to narrow
 * the gap. Few sizes are tried this way, so the recommendation's 2% seldom leads away from it. */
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
static bool refine(struct survey *survey, const struct batch_stats *within,
                   const struct batch_stats *over) {
    const struct search_settings *settings = survey->search->settings;
    int64_t low = within ? within->batch : 0;
    const struct point *above = search_counted_above(survey->search, low);
    if (settings->batch_size_count || !above || !recommend_uses_point(above) ||
        above->status == POINT_WRONG ||
        survey->taken[STAGE_REFINE] + survey->taken[STAGE_VERIFY] >= MAX_REFINED)
        return false;
    int64_t batch = sizes_between(settings, low, above->batch);
    if (!batch || above->batch <= low * CLOSE_ENOUGH)
        return false;
    bool verifying = has_long_tail(survey);
    if (verifying && within && verify(survey, within))
        return true;
    if (!verifying && within && over && over->batch == above->batch &&
        survey->taken[STAGE_REFINE] < INTERPOLATED_SIZES)
        batch = crossing(within, over, settings->latency_budget_ms);
    struct task_step step = {.batch = batch};
    if (verifying || settings->follows_goals)
        step.goal = goal_of(survey, verifying ? RECOMMEND_VERIFYING_SAMPLES : REFINING_SAMPLES);
    ask(survey, verifying ? STAGE_VERIFY : STAGE_REFINE, ROLE_SEARCH, step);
    return true;
}

bool auto_meet_budget(struct survey *survey) {
    const struct recommendation *choice = &survey->choice;
    double budget_ms = survey->search->settings->latency_budget_ms;
    if (isnan(budget_ms))
        return false;
    size_t end = choice->sizes.count;
    while (end > 0 && !(choice->sizes.at[end - 1].p99_ms <= budget_ms))
        end--;
    const struct batch_stats *within = end ? &choice->sizes.at[end - 1] : NULL;
    const struct batch_stats *over = end < choice->sizes.count ? &choice->sizes.at[end] : NULL;
    /* Among few samples, one spike or a cold call is the p99. */
    bool doubtful = over && (over->p50_ms <= budget_ms || auto_left_cold(over->point));
    return (doubtful && verify(survey, over)) || refine(survey, within, over) ||
           (choice->recommended && verify(survey, choice->recommended));
}
