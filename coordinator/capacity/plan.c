#include "coordinator/capacity/plan.h"

#include <math.h>

#include "coordinator/capacity/plan_caveats.h"

const char *capacity_plan_why_unserved(const struct rated_curve *rated) {
    if (text_equal(rated->attributes.axes[VARIANT_MODE], "train"))
        return "it was measured in training";
    if (rated_curve_generates(rated))
        return "it generates text, and `capacity` does not model continuous batching";
    return rated->attributes.moves_bytes ? "it measures bandwidth" : NULL;
}

void capacity_plan_add_caveat(struct capacity_plan *plan, const char *word, const char *format,
                              ...) {
    for (size_t i = 0; i < plan->caveats.count; i++)
        if (text_equal(plan->caveats.at[i].word, word))
            return;
    struct text detail = {0};
    TEXT_ADD_ARGUMENTS(&detail, format);
    vec_push(&plan->caveats, (struct plan_caveat){word, text_take(&detail)});
}

static double rate_without_queueing(const struct service *service, double slo_ms) {
    const struct points *all = &service->rated->curve->points;
    struct points usable = {0};
    for (size_t i = 0; i < all->count; i++)
        if (all->at[i]->batch <= service_limit(service))
            vec_push(&usable, all->at[i]);
    struct recommendation recommendation;
    recommend(&usable, budget_of_latency(slo_ms), &recommendation);
    double rate = recommendation.recommended ? recommendation.recommended->throughput : NAN;
    recommendation_free(&recommendation);
    free(usable.at);
    return rate;
}

struct capacity_plan capacity_plan_best(const struct rated_curve *const *curves, size_t count,
                                        size_t shapes, const struct tuning_goal *goal) {
    struct service *services = memory_new(count * shapes, sizeof *services);
    for (size_t i = 0; i < count * shapes; i++)
        if (!curves[i]->curve->source_only && !capacity_plan_why_unserved(curves[i]))
            services[i] = service_of(curves[i]);
    struct tuning tuning = tuning_search(services, count, shapes, goal);
    struct capacity_plan plan = {.shapes = shapes,
                                 .queue_delay_ms = NAN,
                                 .rate = tuning.rate,
                                 .p99_ms = tuning.p99_ms,
                                 .cost_per_million = NAN,
                                 .rate_without_queueing = NAN};
    if (!isnan(tuning.rate)) {
        plan.winner = tuning.batcher.services->rated;
        plan.max_batch = tuning.batcher.max_batch;
        plan.queue_delay_ms = tuning.batcher.queue_delay_ms;
        plan.cost_per_million = plan.winner->per_device_hour *
                                fmax((double)plan.winner->curve->gpus, 1) / 3600 / plan.rate * 1e6;
        if (shapes == 1)
            plan.rate_without_queueing =
                rate_without_queueing(tuning.batcher.services, goal->slo_ms);
        if (goal->wants_load_curve)
            plan.load = tuning_load_curve(&tuning, goal->slo_ms);
    }
    plan_caveats_add(&plan, &tuning, services, count, goal);
    for (size_t i = 0; i < count * shapes; i++)
        service_free(&services[i]);
    free(services);
    return plan;
}

void capacity_plan_free(struct capacity_plan *plan) {
    for (size_t i = 0; i < plan->caveats.count; i++)
        free(plan->caveats.at[i].detail);
    free(plan->caveats.at);
    free(plan->load.at);
}
