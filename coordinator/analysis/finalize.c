#include "coordinator/analysis/finalize.h"

#include <math.h>

#include "common/records/recommend.h"
#include "coordinator/analysis/outputs.h"

static void summarize(struct curve *curve) {
    struct recommendation recommendation = {0};
    recommend(&curve->points, budget_of_curve(curve), &recommendation);
    curve->best_batch = recommendation.best ? recommendation.best->batch : 0;
    curve->best_throughput = recommendation.best ? recommendation.best->throughput : NAN;
    curve->recommended_batch = recommendation.recommended ? recommendation.recommended->batch : 0;
    curve->budget_verified = recommendation.budget_verified;
    curve->max_batch = recommendation.max_batch;
    if (curve->status != CURVE_PARTIAL)
        curve->status = recommendation.best ? CURVE_COMPLETE : CURVE_FAILED;
    recommendation_free(&recommendation);
}

void finalize_results(struct results *results) {
    finalize_with_tolerance(results, NULL);
}

void finalize_with_tolerance(struct results *results, const struct tolerance *tolerance) {
    outputs_check(results->curves.at, results->curves.count, tolerance, false);
    for (size_t i = 0; i < results->curves.count; i++)
        summarize(results->curves.at[i]);
}

void finalize_summaries(struct results *results, bool spare_open) {
    outputs_check(results->curves.at, results->curves.count, NULL, spare_open);
    for (size_t i = 0; i < results->curves.count; i++) {
        const struct curve *curve = results->curves.at[i];
        struct recommendation recommendation;
        recommend(&curve->points, budget_of_curve(curve), &recommendation);
        recommendation_free(&recommendation);
    }
}

void finalize_curve_outputs(struct curve *curve) {
    struct outputs_watch *watch = NULL;
    outputs_check_alone(curve, &watch);
    outputs_watch_free(&watch);
}

void finalize_for_search(struct results *results) {
    for (size_t i = 0; i < results->curves.count; i++) {
        struct curve *curve = results->curves.at[i];
        bool wrong = false;
        for (size_t j = 0; j < curve->points.count; j++)
            wrong = wrong || curve->points.at[j]->status == POINT_WRONG;
        if (wrong)
            finalize_curve_outputs(curve);
    }
}
