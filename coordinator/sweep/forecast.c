#include "coordinator/sweep/forecast.h"

#include <math.h>

/* One pilot often misses the drift by chance, so those of a class are pooled. */
static double drift_of_class(const struct plan *plan, size_t device_class) {
    double variance = 0, count = 0;
    for (size_t i = 0; i < plan->count; i++) {
        double drift =
            plan->at[i]->device_class == device_class ? estimate_drift(plan->at[i]->curve) : NAN;
        variance += isnan(drift) ? 0 : drift * drift;
        count += !isnan(drift);
    }
    return sqrt(variance / fmax(count, 1));
}

void forecast_plan(const struct plan *plan, struct estimates *estimates) {
    const struct spec_models *models = &plan->inputs.spec->models;
    size_t classes = plan->inputs.assignment->classes.count;
    double *drifts = memory_new(classes, sizeof *drifts);
    for (size_t i = 0; i < classes; i++)
        drifts[i] = drift_of_class(plan, i);
    int64_t *owners[ESTIMATE_ARRAYS];
    for (size_t i = 0; i < ESTIMATE_ARRAYS; i++)
        owners[i] = shard_deal((int64_t)2 << i, models);
    for (size_t i = 0; i < plan->count; i++) {
        struct curve_plan real = *plan->at[i];
        if (real.curve->kind != CURVE_SWEEP)
            continue;
        real.smoke = false;
        real.pilots = 0;
        struct search_settings search = curve_plan_settings(&real).search;
        struct curve_estimate one =
            estimate_curve(real.curve, &search, &real.model->measure, real.model->point_timeout_s,
                           drifts[real.device_class]);
        one.row = real.group;
        one.workers = plan->inputs.assignment->classes.at[real.device_class].ranks.count;
        for (size_t j = 0; j < ESTIMATE_ARRAYS; j++)
            one.part[j] = owners[j][real.model - models->at];
        vec_push(estimates, one);
    }
    estimate_add_turns(estimates);
    for (size_t i = 0; i < ESTIMATE_ARRAYS; i++)
        free(owners[i]);
    free(drifts);
}
