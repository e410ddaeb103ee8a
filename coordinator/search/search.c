#include <string.h>

#include "coordinator/search/strategy.h"

static const struct search_strategy *const strategies[] = {&search_auto, &search_saturation,
                                                           &search_all, &search_till_oom};

enum {
    /* Up to this many points, an index is on the stack, and sorting by insertion beats qsort. */
    SHORT_INDEX = 64,
    /* No guess is more than this many times the needed size. */
    MAX_SPECULATIVE_RATIO = 16
};

const struct strategy_schema *search_schema_at(size_t index) {
    return index < COUNT_OF(strategies) ? &strategies[index]->schema : NULL;
}

static int by_key(const void *left, const void *right) {
    const struct search_entry *a = left, *b = right;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    if (a->stage != b->stage)
        return a->stage < b->stage ? -1 : 1;
    return (a->point > b->point) - (a->point < b->point);
}

static void build_index(const struct points *points, struct search_entry *index) {
    size_t count = points->count;
    for (size_t i = 0; i < count; i++) {
        struct search_entry entry = {points->at[i]->stage, points->at[i]->batch, i};
        size_t place = i;
        for (; count <= SHORT_INDEX && place > 0 && by_key(&entry, &index[place - 1]) < 0; place--)
            index[place] = index[place - 1];
        index[place] = entry;
    }
    if (count > SHORT_INDEX)
        qsort(index, count, sizeof *index, by_key);
}

static const struct search_entry *find(const struct search *search, int64_t stage, int64_t batch) {
    const struct search_entry key = {stage, batch, 0}, *index = search->index;
    size_t count = search->points->count, low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_key(&index[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < count && index[low].stage == stage && index[low].batch == batch;
    return found ? &index[low] : NULL;
}

const struct point *search_peek(const struct search *search, int64_t stage, int64_t batch) {
    const struct search_entry *entry = find(search, stage, batch);
    return entry ? search->points->at[entry->point] : NULL;
}

const struct point *search_take(struct search *search, int64_t stage, int64_t batch) {
    const struct search_entry *entry = find(search, stage, batch);
    if (!entry)
        return NULL;
    search->plan->counted.at[entry->point] = true;
    return search->points->at[entry->point];
}

const struct point *search_counted_above(const struct search *search, int64_t batch) {
    const struct point *above = NULL;
    for (size_t i = 0; i < search->points->count; i++) {
        const struct search_entry *entry = &search->index[i];
        const struct point *point = search->points->at[entry->point];
        if (entry->batch <= batch || !search->plan->counted.at[entry->point])
            continue;
        if (!above || (point->batch == above->batch && point->status > above->status))
            above = point;
    }
    return above;
}

void search_ask(struct search *search, struct search_task task, struct task_step step) {
    struct search_plan *plan = search->plan;
    task.first_step = plan->steps.count;
    vec_push(&plan->tasks, task);
    search_add_step(search, step);
}

static bool is_same_goal(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct goal)) == 0;
}

void search_add_step(struct search *search, struct task_step step) {
    struct search_plan *plan = search->plan;
    plan->tasks.at[plan->tasks.count - 1].step_count++;
    if (!plan->goals.count || !is_same_goal(&plan->goals.at[plan->goals.count - 1], &step.goal))
        vec_push(&plan->goals, step.goal);
    vec_push(&plan->steps, (struct planned_step){step.batch, plan->goals.count - 1});
    plan->points_left++;
}

void search_ask_scan(struct search *search, const struct climb *climb, int64_t batch) {
    search_ask(search, (struct search_task){.needed = true},
               (struct task_step){batch, climb->goal});
    int64_t guess = batch;
    for (size_t i = 0; i < climb->reach && i < SEARCH_MAX_SPECULATIVE; i++) {
        guess = climb->next(search->settings, guess);
        if (!guess || guess > (double)batch * MAX_SPECULATIVE_RATIO)
            break;
        const struct point *point = search_peek(search, STAGE_SCAN, guess);
        if (!point)
            search_ask(search, (struct search_task){0}, (struct task_step){guess, climb->goal});
        else if (!point_ran(point))
            break;
    }
}

void search_plan(const struct search_settings *settings, const struct points *points,
                 struct search_plan *plan) {
    plan->tasks.count = plan->steps.count = plan->goals.count = plan->points_left = 0;
    plan->counted.at =
        memory_grow(plan->counted.at, &plan->counted.capacity, points->count, sizeof(bool));
    plan->counted.count = points->count;
    memset(plan->counted.at, 0, points->count * sizeof(bool));
    struct search_entry short_index[SHORT_INDEX], *index = short_index;
    if (points->count > SHORT_INDEX)
        index = memory_resize(NULL, points->count, sizeof *index);
    build_index(points, index);

    /* A schema is its strategy's first member. */
    const struct search_strategy *strategy =
        (const struct search_strategy *)settings->choice.schema;
    struct search search = {settings, points, plan, index};
    plan->stop_reason = sizes_after(settings, 0) ? strategy->plan(&search) : "no_sizes";
    if (index != short_index)
        free(index);
}

void search_plan_free(struct search_plan *plan) {
    free(plan->tasks.at);
    free(plan->steps.at);
    free(plan->goals.at);
    free(plan->counted.at);
    *plan = (struct search_plan){0};
}
