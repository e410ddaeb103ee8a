#include "coordinator/search/strategy.h"

#include "coordinator/search/first_size.h"

enum {
    /* Up to this many points, an index is on the stack, and sorting by insertion beats qsort. */
    SHORT_INDEX = 64,
    /* No speculative size is more than this many times the needed size. */
    MAX_SPECULATIVE_RATIO = 16
};

static size_t listed_up_to(const struct search_settings *settings, int64_t batch) {
    size_t low = 0, high = settings->batch_size_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (settings->batch_sizes[middle] <= batch)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t raise_to_floor(const struct search_settings *settings, int64_t batch) {
    return batch < settings->min_batch ? settings->min_batch - 1 : batch;
}

int64_t sizes_after(const struct search_settings *settings, int64_t batch) {
    batch = raise_to_floor(settings, batch);
    if (batch >= settings->max_batch)
        return 0;
    if (settings->batch_size_count) {
        size_t next = listed_up_to(settings, batch);
        bool exists =
            next < settings->batch_size_count && settings->batch_sizes[next] <= settings->max_batch;
        return exists ? settings->batch_sizes[next] : 0;
    }
    uint64_t power = batch ? UINT64_C(2) << (63 - __builtin_clzll(batch)) : 1;
    return power < (uint64_t)settings->max_batch ? (int64_t)power : settings->max_batch;
}

int64_t sizes_doubled(const struct search_settings *settings, int64_t batch) {
    int64_t next = sizes_after(settings, batch);
    if (!next || !settings->batch_size_count)
        return next;
    int64_t limit = batch > settings->max_batch / 2 ? settings->max_batch : 2 * batch;
    return limit > next ? settings->batch_sizes[listed_up_to(settings, limit) - 1] : next;
}

int64_t sizes_between(const struct search_settings *settings, int64_t low, int64_t high) {
    low = raise_to_floor(settings, low);
    if (!settings->batch_size_count)
        return high - low > 1 ? low + (high - low) / 2 : 0;
    size_t first = listed_up_to(settings, low), end = listed_up_to(settings, high - 1);
    return first < end ? settings->batch_sizes[first + (end - first) / 2] : 0;
}

static int by_key(const void *left, const void *right) {
    const struct search_entry *a = left, *b = right;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    if (a->stage != b->stage)
        return a->stage < b->stage ? -1 : 1;
    return (a->point > b->point) - (a->point < b->point);
}

const char *search_replay(const struct search_strategy *strategy, struct search search) {
    const struct points *points = search.points;
    size_t count = points->count;
    struct search_entry short_index[SHORT_INDEX];
    struct search_entry *index =
        count > SHORT_INDEX ? memory_resize(NULL, count, sizeof *index) : short_index;
    for (size_t i = 0; i < count; i++) {
        struct search_entry entry = {points->at[i]->stage, points->at[i]->batch, i};
        size_t place = i;
        for (; count <= SHORT_INDEX && place > 0 && by_key(&entry, &index[place - 1]) < 0; place--)
            index[place] = index[place - 1];
        index[place] = entry;
    }
    if (count > SHORT_INDEX)
        qsort(index, count, sizeof *index, by_key);
    search.index = index;
    struct search_settings settings = *search.settings;
    settings.min_batch = first_size_find(&search);
    if (settings.first_size_only)
        settings.max_batch = settings.min_batch;
    search.settings = &settings;
    const char *stop_reason = settings.min_batch ? strategy->plan(&search) : NULL;
    if (index != short_index)
        free(index);
    return stop_reason;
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

const struct point *search_take_quietly(struct search *search, int64_t stage, int64_t batch) {
    const struct search_entry *entry = find(search, stage, batch);
    if (!entry)
        return NULL;
    search->plan->counted.at[entry->point] = true;
    return search->points->at[entry->point];
}

const struct point *search_take(struct search *search, int64_t stage, int64_t batch) {
    const struct point *point = search_take_quietly(search, stage, batch);
    if (point && !point_ran(point))
        search_explain(search, "batch %" PRId64 " did not run (%s), so no larger size is needed",
                       batch, point_status_names[point->status]);
    return point;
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

bool search_may_bisect(const struct point *failure) {
    return !(failure->flags & (FLAG_AT_LOAD | FLAG_FATAL));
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

void search_ask_scan(struct search *search, struct task_step step, size_t lookahead,
                     int64_t (*next)(const struct search_settings *settings, int64_t batch)) {
    double limit = (double)step.batch * MAX_SPECULATIVE_RATIO;
    search_explain(search, "batch %" PRId64 " is next in the scan", step.batch);
    search_ask(search, (struct search_task){.needed = true}, step);
    for (size_t i = 0; i < lookahead && i < SEARCH_MAX_SPECULATIVE; i++) {
        step.batch = next(search->settings, step.batch);
        if (!step.batch || step.batch > limit)
            break;
        const struct point *point = search_peek(search, STAGE_SCAN, step.batch);
        if (!point)
            search_ask(search, (struct search_task){0}, step);
        else if (!point_ran(point))
            break;
    }
}
