/* Seeded sweeps with speculative tasks, failures and any order of arrival. */
#include "tests/doubles/model/sweep.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 400,
    MAX_WORKERS = 8,
    MAX_TASKS = 400,
    LISTED = 40
};

struct asked_task {
    int64_t stage, batch;
    bool needed, finished;
};

struct running {
    size_t key;
    struct points points;
};

struct trial {
    struct sweep sweep;
    int64_t sizes[LISTED];
    uint64_t seed;
    double failure_rate;
    VEC(struct asked_task) asked;
    struct running running[MAX_WORKERS];
    size_t busy;
};

static bool chance(uint64_t *seed, double probability) {
    return draw_between(seed, 0, 1) < probability;
}

static struct model draw_model(uint64_t *seed) {
    struct model model = {.base_ms = draw_scale(seed, 0.5, 50), .sharpness = 1.5};
    model.knee = draw_scale(seed, 1, 300);
    model.step_from = draw_scale(seed, 2, 2000);
    model.step_factor = draw_scale(seed, 0.5, 2);
    model.capacity = (int64_t)draw_scale(seed, 1, 1e5);
    model.noise = draw_scale(seed, 0.001, 0.3);
    model.compile_ms = chance(seed, 0.2) ? 30000 : 0;
    model.cold_excess = draw_between(seed, 0, 3);
    model.cold_decay = floor(draw_between(seed, 0, 4));
    return model;
}

static void start(struct trial *trial, const char *search, uint64_t seed) {
    *trial = (struct trial){.seed = seed};
    struct model model = draw_model(&seed);
    trial->sweep = sweep_new(model, chance(&seed, 0.7) ? "auto" : "stable_window", search);
    struct search_settings *settings = &trial->sweep.settings;
    settings->min_batch = chance(&seed, 0.8) ? 1 : 3;
    settings->max_batch = (int64_t)draw_scale(&seed, 3, 1e5);
    settings->on_gpu = chance(&seed, 0.2);
    if (chance(&seed, 0.4))
        settings->budget.latency_ms = model.base_ms * draw_scale(&seed, 0.8, 30);
    if (chance(&seed, 0.3)) {
        settings->batch_sizes = trial->sizes;
        settings->batch_size_count = (size_t)draw_between(&seed, 1, LISTED);
        for (size_t i = 0; i < LISTED; i++)
            trial->sizes[i] = (i ? trial->sizes[i - 1] : 0) + (int64_t)draw_scale(&seed, 1, 50);
    }
    trial->failure_rate = chance(&seed, 0.5) ? 0.05 : 0;
}

static void check_size(const struct search_settings *settings, int64_t batch) {
    assert_in_range(batch, settings->min_batch, settings->max_batch);
    bool listed = !settings->batch_size_count;
    for (size_t i = 0; i < settings->batch_size_count; i++)
        listed = listed || settings->batch_sizes[i] == batch;
    assert_true(listed);
}

static struct asked_task *find_key(struct trial *trial, const struct search_task *task) {
    int64_t batch = trial->sweep.plan.steps.at[task->first_step].batch;
    for (size_t i = 0; i < trial->asked.count; i++)
        if (trial->asked.at[i].stage == task->stage && trial->asked.at[i].batch == batch)
            return &trial->asked.at[i];
    return NULL;
}

static void check_plan(struct trial *trial) {
    const struct search_plan *plan = &trial->sweep.plan;
    assert_true(plan->tasks.count > 0 && plan->tasks.at[0].needed && plan->points_left > 0);
    for (size_t i = 0; i < plan->tasks.count; i++) {
        const struct search_task *task = &plan->tasks.at[i];
        assert_true(i == 0 || plan->tasks.at[i - 1].needed || !task->needed);
        assert_in_range(task->step_count, 1, TASK_MAX_STEPS);
        const struct asked_task *key = find_key(trial, task);
        assert_false(key && key->finished);
    }
    for (size_t i = 0; i < plan->steps.count; i++)
        check_size(&trial->sweep.settings, plan->steps.at[i].batch);
}

/* A point depends only on its size and stage, so that two runs can be compared. */
static void dispatch(struct trial *trial, const struct search_task *task, const char *device) {
    int64_t batch = trial->sweep.plan.steps.at[task->first_step].batch;
    vec_push(&trial->asked, (struct asked_task){task->stage, batch, task->needed, false});
    assert_true(trial->asked.count < MAX_TASKS);
    struct running *running = &trial->running[trial->busy++];
    *running = (struct running){.key = trial->asked.count - 1};
    uint64_t seed = trial->sweep.model.seed = (trial->seed << 40) + (task->stage << 32) + batch;
    sweep_take(&trial->sweep, task, device, 1, &running->points);
    for (size_t i = 0; i < running->points.count; i++) {
        struct point *point = running->points.at[i];
        if (point_ran(point) && chance(&seed, trial->failure_rate))
            point->status = (int64_t)draw_between(&seed, POINT_OOM, POINT_WRONG + 1);
        while (!point_ran(point) && running->points.count > i + 1)
            record_free(&point_type, running->points.at[--running->points.count]);
    }
}

/* Puts the points at random places, as a resumed sweep may find them. */
static void deliver(struct trial *trial, size_t worker, uint64_t *order) {
    struct running running = trial->running[worker];
    struct points *points = &trial->sweep.points;
    trial->running[worker] = trial->running[--trial->busy];
    trial->asked.at[running.key].finished = true;
    for (size_t i = 0; i < running.points.count; i++) {
        vec_push(points, running.points.at[i]);
        size_t place = (size_t)draw_between(order, 0, points->count);
        points->at[points->count - 1] = points->at[place];
        points->at[place] = running.points.at[i];
    }
    free(running.points.at);
}

static void run(struct trial *trial, size_t workers, uint64_t order) {
    const struct search_plan *plan = &trial->sweep.plan;
    while (sweep_plan(&trial->sweep)) {
        check_plan(trial);
        for (size_t i = 0; i < plan->tasks.count && trial->busy < workers; i++)
            if (!find_key(trial, &plan->tasks.at[i]) && (!trial->busy || chance(&order, 0.7)))
                dispatch(trial, &plan->tasks.at[i], trial->busy % 2 ? "odd" : "even");
        deliver(trial, (size_t)draw_between(&order, 0, trial->busy), &order);
    }
    const char *reason = plan->stop_reason;
    while (trial->busy) {
        deliver(trial, 0, &order);
        assert_false(sweep_plan(&trial->sweep));
    }
    assert_string_equal(plan->stop_reason, reason);
    assert_int_equal(plan->tasks.count, 0);
}

static size_t count_counted(const struct trial *trial, int64_t stage, int64_t batch) {
    const struct sweep *sweep = &trial->sweep;
    size_t count = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        count += sweep->plan.counted.at[i] && sweep->points.at[i]->stage == stage &&
                 sweep->points.at[i]->batch == batch;
    return count;
}

static void finish(struct trial *trial) {
    sweep_free(&trial->sweep);
    free(trial->asked.at);
}

static int64_t batch_or_none(const struct batch_stats *size) {
    return size ? size->batch : 0;
}

static void expect_same(const struct trial *one, const struct trial *other) {
    assert_string_equal(one->sweep.plan.stop_reason, other->sweep.plan.stop_reason);
    const struct recommendation *a = &one->sweep.recommendation, *b = &other->sweep.recommendation;
    assert_int_equal(a->max_batch, b->max_batch);
    assert_int_equal(batch_or_none(a->best), batch_or_none(b->best));
    assert_int_equal(batch_or_none(a->recommended), batch_or_none(b->recommended));
    for (size_t i = 0; i < other->asked.count; i++) {
        const struct asked_task *key = &other->asked.at[i];
        assert_int_equal(count_counted(other, key->stage, key->batch),
                         count_counted(one, key->stage, key->batch));
    }
}

UNIT_TEST(many_workers_count_what_one_would) {
    const char *const searches[] = {"all", "saturation", "till_oom"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial one, many;
        start(&one, searches[seed % COUNT_OF(searches)], seed);
        start(&many, searches[seed % COUNT_OF(searches)], seed);
        run(&one, 1, seed);
        run(&many, 2 + seed % (MAX_WORKERS - 1), seed);
        expect_same(&one, &many);
        for (size_t i = 0; i < one.asked.count; i++)
            assert_int_equal(count_counted(&many, 0, one.asked.at[i].batch), 1);
        finish(&one);
        finish(&many);
    }
}

UNIT_TEST(auto_ends_and_counts_what_it_needed) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial trial;
        start(&trial, "auto", seed);
        run(&trial, 1 + seed % MAX_WORKERS, seed);
        for (size_t i = 0; i < trial.asked.count; i++) {
            const struct asked_task *key = &trial.asked.at[i];
            /* A round gives a size several turns, and may replace its point in the scan. */
            size_t counted = count_counted(&trial, key->stage, key->batch);
            assert_in_range(counted, 0, stage_is_round(key->stage) ? TASK_MAX_STEPS : 1);
            for (int64_t stage = STAGE_ROUND; !key->stage && stage < STAGE_PAIR; stage++)
                counted += count_counted(&trial, stage, key->batch);
            assert_true(counted >= key->needed);
        }
        finish(&trial);
    }
}

UNIT_TEST(auto_on_one_worker_owes_nothing_to_the_order_of_its_points) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial one, other;
        start(&one, "auto", seed);
        start(&other, "auto", seed);
        run(&one, 1, 1);
        run(&other, 1, 2);
        assert_int_equal(one.asked.count, other.asked.count);
        expect_same(&one, &other);
        finish(&one);
        finish(&other);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_workers_count_what_one_would),
        cmocka_unit_test(auto_ends_and_counts_what_it_needed),
        cmocka_unit_test(auto_on_one_worker_owes_nothing_to_the_order_of_its_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
