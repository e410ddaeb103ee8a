#include "coordinator/estimate/estimate.h"

#include <math.h>

#include "common/records/recommend.h"
#include "common/records/stats.h"
#include "coordinator/estimate/replica.h"
#include "coordinator/search/search.h"

enum {
    SWEEPS = 5, /* whether `auto` sees a drift is partly luck, and changes its time severalfold */
    MAX_POINTS = 100000,
    USUAL_TURNS = 4 /* half the most that a row takes */
};

/* That of the drifting host in the benchmarks. */
static const double SHARED_HOST_DRIFT = 0.08;

/* Curves whose pilots are further apart than this seldom leave their order in doubt. */
static const double CLOSE_RATIO = 1.25;

/* The needed tasks of a plan, up to the first failure. */
static void take_tasks(struct replica *replica, const struct strategy_choice *measure,
                       const struct search_plan *plan, struct points *points) {
    for (size_t each = 0; each < plan->tasks.count && plan->tasks.at[each].needed; each++) {
        const struct search_task *task = &plan->tasks.at[each];
        for (size_t i = 0; i < task->step_count; i++) {
            struct point *point = replica_measure(replica, measure, search_plan_step(plan, task, i),
                                                  task->fresh && !i);
            point->stage = task->stage;
            point->role = task->role;
            vec_push(points, point);
            if (!point_ran(point))
                return;
        }
    }
}

static void sweep(struct replica *replica, struct search_settings search,
                  const struct strategy_choice *measure, struct curve_estimate *estimate) {
    struct points points = {0};
    struct search_plan plan = {0};
    replica_reset(replica);
    for (search_plan(&search, &points, &plan); !plan.stop_reason && points.count < MAX_POINTS;
         search_plan(&search, &points, &plan))
        take_tasks(replica, measure, &plan, &points);
    estimate->seconds += replica->now_s / SWEEPS;

    double before_s = replica->now_s;
    search.turn = STAGE_PAIR;
    search_plan(&search, &points, &plan);
    replica->has_probe = false;
    take_tasks(replica, measure, &plan, &points);
    estimate->turn_s += (replica->now_s - before_s) / SWEEPS;
    for (size_t i = 0; i < points.count; i++) {
        estimate->throughput = fmax(estimate->throughput, points.at[i]->throughput);
        record_free(&point_type, points.at[i]);
    }
    free(points.at);
    search_plan_free(&plan);
}

/* The deviation between the means of the thirds of a point's samples, in which noise cancels. */
static double drift_within(const struct point *point) {
    double means[3];
    size_t third = (point->samples.count - (size_t)point->kept_first) / COUNT_OF(means);
    for (size_t i = 0; third && i < COUNT_OF(means); i++)
        means[i] = stats_mean(point->samples.at + point->kept_first + i * third, third);
    return third ? stats_stdev(means, COUNT_OF(means)) / point->mean_ms : NAN;
}

double estimate_drift(const struct curve *curve) {
    struct recommendation recommendation = {0};
    recommend(&curve->points, BUDGET_NONE, &recommendation);
    double drift = recommendation.noise.freedom > 0 ? noise_drift(&recommendation.noise)
                   : recommendation.best            ? drift_within(recommendation.best->point)
                                                    : NAN;
    recommendation_free(&recommendation);
    return drift;
}

struct curve_estimate estimate_curve(const struct curve *curve,
                                     const struct search_settings *search,
                                     const struct strategy_choice *measure, double timeout_s,
                                     double drift) {
    struct replica replica = replica_make(&curve->points, timeout_s, drift);
    struct curve_estimate estimate = {curve, .seconds = replica.trace.count ? 0 : NAN};
    for (int i = 0; replica.trace.count && i < SWEEPS; i++)
        sweep(&replica, *search, measure, &estimate);
    struct curve_estimate drifting = {0};
    replica.drift = fmax(drift, SHARED_HOST_DRIFT);
    for (int i = 0; replica.trace.count && replica.drift > drift && i < SWEEPS; i++)
        sweep(&replica, *search, measure, &drifting);
    estimate.drifting_s = fmax(drifting.seconds, estimate.seconds);
    replica_free(&replica);
    return estimate;
}

void estimate_add_turns(struct estimates *estimates) {
    struct curve_estimate *last = estimates->at + estimates->count;
    for (struct curve_estimate *first = estimates->at, *end; first != last; first = end) {
        double best = 0;
        size_t close = 0;
        for (end = first; end < last && end->row == first->row; end++)
            best = fmax(best, end->throughput);
        for (const struct curve_estimate *one = first; one < end; one++)
            close += one->throughput * CLOSE_RATIO > best;
        for (struct curve_estimate *one = first; close > 1 && one < end; one++)
            one->seconds += one->throughput * CLOSE_RATIO > best ? USUAL_TURNS * one->turn_s : 0;
    }
}
