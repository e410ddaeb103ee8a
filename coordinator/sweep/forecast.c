#include "coordinator/sweep/forecast.h"

void forecast_plan(const struct plan *plan, struct estimates *estimates) {
    const struct spec_models *models = &plan->inputs.spec->models;
    int64_t *owners[ESTIMATE_ARRAYS];
    for (size_t i = 0; i < ESTIMATE_ARRAYS; i++)
        owners[i] = shard_deal((int64_t)2 << i, models);
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan real = *plan->at[i];
        if (real.curve->kind != CURVE_SWEEP)
            continue;
        real.smoke = real.pilot = false;
        struct search_settings search = curve_plan_settings(&real).search;
        struct curve_estimate one =
            estimate_curve(real.curve, &search, &real.model->measure, real.model->point_timeout_s);
        one.row = real.group;
        one.workers = plan->inputs.assignment->classes.at[real.device_class].ranks.count;
        for (size_t j = 0; j < ESTIMATE_ARRAYS; j++)
            one.part[j] = owners[j][real.model - models->at];
        vec_push(estimates, one);
    }
    estimate_add_turns(estimates);
    for (size_t i = 0; i < ESTIMATE_ARRAYS; i++)
        free(owners[i]);
}
