#include "coordinator/schedule/cost.h"

#include <math.h>
#include <sys/param.h> /* MAX and MIN, since fmax and fmin are slow calls on this hot path */

double cost_of_point(const struct point *point) {
    double load_s = isnan(point->load_ms) ? 0 : point->load_ms / 1000;
    return fmax(point->elapsed_s - load_s, 0);
}

void cost_learn(struct cost *cost, const struct point *point) {
    struct cost_anchor anchor = {(double)point->batch, cost_of_point(point),
                                 fmax(point->mean_ms / 1000, 0)};
    cost->spent_s += anchor.seconds;
    if (point->load_ms > 0)
        cost->load_s = point->load_ms / 1000;
    if (!point_ran(point) || point->role == ROLE_CONFIRM)
        return;
    /* A probe may report latencies that are longer than the time that really passed. */
    if (point->samples_taken > 0)
        anchor.latency_s = fmin(anchor.latency_s, anchor.seconds / (double)point->samples_taken);
    if (!cost_is_known(cost) || anchor.batch < cost->smallest.batch)
        cost->smallest = anchor;
    if (anchor.batch > cost->largest.batch) {
        cost->next_largest = cost->largest;
        cost->largest = anchor;
    } else if (anchor.batch < cost->largest.batch && anchor.batch > cost->next_largest.batch) {
        cost->next_largest = anchor;
    }
}

/* Linear between two anchors. Outside them, between constant and proportional to the batch. */
static inline double interpolate(double from_batch, double from, double to_batch, double to,
                                 double batch) {
    double value = from + (to - from) * (batch - from_batch) / (to_batch - from_batch);
    if (batch > to_batch)
        return MIN(MAX(value, to), to * batch / to_batch);
    return batch < from_batch ? MIN(MAX(value, from * batch / from_batch), from) : value;
}

double cost_of_step(const struct cost *cost, int64_t size, const struct goal *goal) {
    if (!cost_is_known(cost))
        return 0;
    double batch = (double)size;
    bool above =
        batch >= cost->next_largest.batch || cost->next_largest.batch == cost->smallest.batch;
    /* With one anchor, next_largest is the origin. */
    const struct cost_anchor *from = above ? &cost->next_largest : &cost->smallest;
    const struct cost_anchor *to = above ? &cost->largest : &cost->next_largest;
    double seconds = interpolate(from->batch, from->seconds, to->batch, to->seconds, batch);
    double latency_s = interpolate(from->batch, from->latency_s, to->batch, to->latency_s, batch);
    double asked_s = MAX(goal->min_seconds, goal->min_samples * latency_s);
    return MAX(MAX(seconds, latency_s), asked_s);
}

double cost_predict(const struct cost *cost, const struct search_plan *plan,
                    const struct search_task *task) {
    const struct planned_step *steps = plan->steps.at + task->first_step;
    double seconds = 0;
    for (size_t i = 0; i < task->step_count; i++)
        seconds += cost_of_step(cost, steps[i].batch, &plan->goals.at[steps[i].goal]);
    return seconds;
}

double cost_at_least(const struct cost *cost, const struct search_plan *plan,
                     const struct search_task *task) {
    double seconds = cost_predict(cost, plan, task);
    return cost->next_largest.batch > 0 ? seconds : fmin(seconds, cost->largest.seconds);
}
