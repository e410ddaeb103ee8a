/* Searches: from a curve's points so far, what to measure next and when to end. A search keeps no
 * state, so a resumed sweep and any order of arrival need nothing special. */
#ifndef BATCHSWEEP_SEARCH_SEARCH_H
#define BATCHSWEEP_SEARCH_SEARCH_H

#include "common/records/records.h"
#include "common/records/strategy.h"

/* The searches, as a strategy_list. */
const struct strategy_schema *search_schema_at(size_t index);

/* The pointers are borrowed. */
struct search_settings {
    struct strategy_choice choice;
    const int64_t *batch_sizes; /* ascending; if there are any, the only sizes to try */
    size_t batch_size_count;
    int64_t min_batch; /* smaller sizes cannot be split over the gang, and are passed over */
    int64_t max_batch;
    double latency_budget_ms; /* NAN for none */
    bool on_gpu;
    bool follows_goals; /* whether the stop strategy is `auto` */
};

enum {
    TASK_MAX_STEPS = 12
};

struct task_step {
    int64_t batch;
    struct goal goal;
};

/* Steps that one worker takes in order. Each gives a point, with the job's stage and role, and all
 * arrive together; after a step that fails, the rest are left out. A job is known by its stage and
 * its first step's batch, and is not asked for again once there is a point with those two. */
struct search_task {
    int64_t stage;
    enum point_role role; /* search or confirm */
    bool needed;          /* else it is a guess, for a worker that would otherwise idle */
    bool fine;            /* under a deadline it waits until every curve has its coarse points */
    bool fresh;           /* it must start in a new probe */
    size_t first_step, step_count; /* in the plan's steps */
};

/* A plan's steps mostly share one goal, which is large, and a sweep holds a plan for each curve. */
struct planned_step {
    int64_t batch;
    size_t goal; /* in the plan's goals */
};

/* Start from {0}; it may be used for one call after another. */
struct search_plan {
    VEC(struct search_task) tasks; /* the needed ones, then the guesses with the likeliest first */
    VEC(struct planned_step) steps;
    VEC(struct goal) goals;
    VEC(bool) counted; /* for each point, whether the search has used it; else it is surplus */
    const char *stop_reason; /* static; NULL while any job is needed */
    size_t points_left;      /* a guess, for progress and for ordering curves */
};

/* `points` are in any order, with none superseded. Their roles say only whether they were asked
 * for as `confirm`: what is surplus is decided here. One whose status is `wrong` ran, and counts
 * in a climb, but is no contender. */
void search_plan(const struct search_settings *settings, const struct points *points,
                 struct search_plan *plan);
void search_plan_free(struct search_plan *plan);

static inline struct task_step search_plan_step(const struct search_plan *plan,
                                                const struct search_task *task, size_t index) {
    const struct planned_step *step = &plan->steps.at[task->first_step + index];
    return (struct task_step){step->batch, plan->goals.at[step->goal]};
}

#endif
