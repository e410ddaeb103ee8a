#include "coordinator/search/auto.h"

#include <math.h>

/* A size that fills this share of the memory is close to the limit. */
#define NEARLY_FULL 0.8

enum {
    SUSTAINED_SECONDS = 2,
    /* A card that slows down under load unseats one recommendation after another. */
    MAX_SUSTAINED_RUNS = 8,
    /* Points that follow a climb, as a rule. */
    USUAL_FOLLOW_UPS = 3
};

/* Whether the point follows from the climb as it now stands. */
static bool follows_climb(const struct survey *survey, const struct point *point) {
    const struct points *climbed = &survey->climbed;
    int64_t end = survey->first_failure ? survey->first_failure->batch - 1
                                        : climbed->at[climbed->count - 1]->batch;
    return point->stage > STAGE_SCAN && point->stage < STAGE_COUNT && point->batch <= end;
}

static void take_follow_ups(struct survey *survey) {
    const struct search *search = survey->search;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct point *point = search->points->at[i];
        if (!follows_climb(survey, point))
            continue;
        search->plan->counted.at[i] = true;
        survey->taken[point->stage]++;
        if (point->stage < STAGE_CONFIRM)
            continue;
        survey->round_failed = survey->round_failed || !recommend_uses_point(point);
        if (point->stage > survey->last_round)
            survey->last_round = point->stage;
    }
}

/* As choice_make, from the counted points, and without percentiles unless a budget needs them. */
static void pool_sizes(struct survey *survey) {
    const struct search *search = survey->search;
    double budget_ms = search->settings->latency_budget_ms;
    const struct point **counted = memory_resize(NULL, search->points->count, sizeof *counted);
    size_t count = 0;
    for (size_t i = 0; i < search->points->count; i++)
        if (search->plan->counted.at[search->index[i].point])
            counted[count++] = search->points->at[search->index[i].point];
    recommend_sorted(counted, count, budget_ms, !isnan(budget_ms), &survey->choice);
    free(counted);
}

static bool is_near_memory_limit(const struct survey *survey, const struct batch_stats *size) {
    if (size->memory_limit_bytes > 0 &&
        size->memory_bytes >= NEARLY_FULL * size->memory_limit_bytes)
        return true;
    const struct point *above = search_counted_above(survey->search, size->batch);
    return above && above->status == POINT_OOM;
}

/* A short burst ends before power and heat limits bite, and a used allocator may hold memory that
 * a new process would not get. */
static bool ask_sustained_run(struct survey *survey) {
    const struct search_settings *settings = survey->search->settings;
    const struct batch_stats *size = survey->choice.recommended;
    if (!size || survey->taken[STAGE_SUSTAIN] >= MAX_SUSTAINED_RUNS ||
        search_peek(survey->search, STAGE_SUSTAIN, size->batch))
        return false;
    struct search_task task = {
        .stage = STAGE_SUSTAIN, .role = ROLE_CONFIRM, .needed = true, .fine = true};
    task.fresh = is_near_memory_limit(survey, size);
    if (!task.fresh && !settings->on_gpu)
        return false;
    struct task_step step = {size->batch, survey->habits};
    step.goal.min_samples = settings->follows_goals ? 1 : 0;
    step.goal.throughput_to_beat = size->throughput;
    step.goal.min_seconds = settings->on_gpu ? SUSTAINED_SECONDS : 0;
    search_ask(survey->search, task, step);
    return true;
}

static const char *plan(struct search *search) {
    struct survey survey = {.search = search};
    const char *reason = auto_scan(&survey);
    if (!reason) {
        search->plan->points_left += USUAL_FOLLOW_UPS;
    } else if (survey.climbed.count) {
        auto_note_warmup(&survey);
        take_follow_ups(&survey);
        pool_sizes(&survey);
        if (auto_confirm(&survey) || auto_meet_budget(&survey) || ask_sustained_run(&survey))
            reason = NULL;
    }
    recommendation_free(&survey.choice);
    free(survey.climbed.at);
    return reason;
}

const struct search_strategy search_auto = {
    .schema = {.name = "auto",
               .help = "climbs to the plateau, confirms close sizes and meets the latency budget"},
    .plan = plan,
};
