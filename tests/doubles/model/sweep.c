#include "tests/doubles/model/sweep.h"

#include <math.h>
#include <string.h>

#include "worker/stop/stop.h"

struct sweep sweep_new(struct model model, const char *measure, const char *search) {
    return (struct sweep){.model = model,
                          .measure = strategy_named(stop_schema_at, measure),
                          .settings = {.choice = strategy_named(search_schema_at, search),
                                       .min_batch = 1,
                                       .max_batch = 1 << 20,
                                       .budget = BUDGET_NONE,
                                       .generates = model.new_tokens > 0,
                                       .follows_goals = strcmp(measure, "auto") == 0}};
}

void sweep_free(struct sweep *sweep) {
    for (size_t i = 0; i < sweep->points.count; i++)
        record_free(&point_type, sweep->points.at[i]);
    free(sweep->points.at);
    search_plan_free(&sweep->plan);
    recommendation_free(&sweep->recommendation);
}

bool sweep_plan(struct sweep *sweep) {
    search_plan(&sweep->settings, &sweep->points, &sweep->plan);
    if (!sweep->plan.stop_reason)
        return true;
    for (size_t i = 0; i < sweep->points.count; i++)
        if (!sweep->plan.counted.at[i])
            sweep->points.at[i]->role = ROLE_SURPLUS;
    recommendation_free(&sweep->recommendation);
    recommend(&sweep->points, sweep->settings.budget, &sweep->recommendation);
    return false;
}

void sweep_take(struct sweep *sweep, const struct search_task *task, const char *device,
                double slowdown, struct points *results) {
    bool fresh = task->fresh || !sweep->has_probe;
    if (fresh)
        model_restart(&sweep->model);
    for (size_t i = 0; i < task->step_count; i++) {
        struct task_step step = search_plan_step(&sweep->plan, task, i);
        struct point *point =
            model_measure(&sweep->model, &sweep->measure, step.batch, &step.goal, slowdown);
        point->stage = task->stage;
        point->role = task->role;
        if (fresh && i == 0)
            point->flags |= FLAG_FRESH;
        record_set_text(&point->device, device);
        vec_push(results, point);
        sweep->has_probe = point_ran(point);
        if (!sweep->has_probe)
            break;
    }
}

void sweep_run(struct sweep *sweep) {
    while (sweep_plan(sweep))
        sweep_take(sweep, &sweep->plan.tasks.at[0], "only", 1, &sweep->points);
}

double sweep_loss(const struct sweep *sweep, const struct batch_stats *choice) {
    const struct model *model = &sweep->model;
    int64_t largest = model->capacity ? model->capacity : sweep->settings.max_batch;
    double best = 0;
    for (int64_t batch = 1; batch <= largest; batch *= 2)
        best = fmax(best, model_throughput(model, batch));
    return choice ? 1 - model_throughput(model, choice->batch) / best : 1;
}

double sweep_seconds(const struct sweep *sweep, bool sustained) {
    double seconds = 0;
    for (size_t i = 0; i < sweep->points.count; i++)
        if (((sweep->points.at[i]->flags & FLAG_SUSTAINED) != 0) == sustained)
            seconds += sweep->points.at[i]->elapsed_s;
    return seconds;
}
