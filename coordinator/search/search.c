#include "coordinator/search/search.h"

#include <assert.h>
#include <math.h>

#include "coordinator/search/strategy.h"

static const struct search_strategy *const strategies[] = {&search_auto, &search_saturation,
                                                           &search_all, &search_till_oom};

const struct strategy_schema *search_schema_at(size_t index) {
    return index < COUNT_OF(strategies) ? &strategies[index]->schema : NULL;
}

bool search_allows(const struct search_settings *settings, int64_t batch) {
    bool refines =
        !settings->batch_size_count && (budget_is_set(settings->budget) || settings->generates);
    return refines ? batch <= settings->max_batch : sizes_after(settings, batch - 1) == batch;
}

/* Adds the last reason, finds the first that is new, and frees those of the search before. */
static void finish_reasons(struct search *search, struct strings *before) {
    struct search_plan *plan = search->plan;
    const char *stop = plan->stop_reason;
    bool out_of_sizes = stop && (text_equal(stop, "exhausted") || text_equal(stop, "no_sizes"));
    if (stop)
        search_explain(search, "the search ends (%s)%s", stop,
                       out_of_sizes ? ": no size is left to try" : "");
    uint32_t same = 0;
    while (same < before->count && same < plan->reasons.count &&
           text_equal(before->at[same], plan->reasons.at[same]))
        same++;
    plan->first_new_reason = same;
    strings_free(before);
}

void search_plan(const struct search_settings *settings, const struct points *points,
                 struct search_plan *plan) {
    plan->tasks.count = plan->steps.count = plan->goals.count = plan->points_left = 0;
    plan->counted.at =
        memory_grow(plan->counted.at, &plan->counted.capacity, points->count, sizeof(bool));
    plan->counted.count = points->count;
    memset(plan->counted.at, 0, points->count * sizeof(bool));
    struct strings before = plan->reasons;
    plan->reasons = (struct strings){0};

    /* A schema is its strategy's first member. */
    const struct search_strategy *strategy = (const void *)settings->choice.schema;
    struct search search = {settings, points, plan, NULL};
    plan->stop_reason = sizes_after(settings, 0) ? search_replay(strategy, search) : "no_sizes";
    assert(plan->stop_reason ? !plan->tasks.count : plan->tasks.count && plan->tasks.at[0].needed);
    if (plan->explain)
        finish_reasons(&search, &before);
}

void search_plan_free(struct search_plan *plan) {
    free(plan->tasks.at);
    free(plan->steps.at);
    free(plan->goals.at);
    free(plan->counted.at);
    strings_free(&plan->reasons);
    *plan = (struct search_plan){0};
}
