/* The input and the output of a search. */
#ifndef BATCHSWEEP_SEARCH_PLAN_H
#define BATCHSWEEP_SEARCH_PLAN_H

#include <inttypes.h>

#include "common/records/budget.h"
#include "common/records/strategy.h"
#include "common/util/text.h"

/* The pointers are borrowed. */
struct search_settings {
    struct strategy_choice choice;
    const int64_t *batch_sizes; /* ascending; if there are any, the only sizes to try */
    size_t batch_size_count;
    int64_t min_batch; /* smaller sizes cannot be split over the gang, and are skipped */
    int64_t max_batch;
    struct budget budget;
    double revised; /* points that started before this time were taken for other settings */
    int64_t turn;   /* a stage in which `auto` visits its recommendation once more, or 0 */
    bool on_gpu, generates;
    bool follows_goals;    /* whether the stop strategy is `auto` */
    bool may_refuse_small; /* a user's model may, but the built-in kinds take any size */
    bool first_size_only;  /* for a smoke test: the first size that runs is also the last */
};

enum {
    TASK_MAX_STEPS = 24
};

struct task_step {
    int64_t batch;
    struct goal goal;
};

/* Steps that one worker takes in order, until one fails. Each gives a point with the task's stage
 * and role, and all the points arrive together. */
struct search_task {
    int64_t stage;
    enum point_role role; /* search or confirm */
    bool needed;          /* else speculative, for a worker that would otherwise be idle */
    bool fine;            /* under a deadline it waits until every curve has its coarse points */
    bool fresh;           /* it must start in a new probe */
    uint32_t first_step, step_count; /* in the plan's steps */
};

/* A task's stage and first batch. Once a point has both, the task is not asked for again,
 * unless it is a verification that is still undecided. */
struct task_key {
    int64_t stage, batch;
};

/* Steps share their goals, because a goal is large and a sweep holds a plan for each curve. */
struct planned_step {
    int64_t batch;
    size_t goal; /* in the plan's goals */
};

/* Start from {0}, and reuse it for each search of one curve. */
struct search_plan {
    VEC(struct search_task) tasks; /* the needed ones, then the speculative, likeliest first */
    VEC(struct planned_step) steps;
    VEC(struct goal) goals;
    VEC(bool) counted; /* for each point, whether the search has used it; else it is surplus */
    const char *stop_reason;   /* static; NULL while any task is needed */
    size_t points_left;        /* an estimate, for progress and for ordering curves */
    struct strings reasons;    /* a line for each decision, in the order in which they were made */
    uint32_t first_new_reason; /* the previous search gave the lines before it too */
    bool explain;              /* set before the first search, to get the reasons */
};

static inline struct task_step search_plan_step(const struct search_plan *plan,
                                                const struct search_task *task, size_t index) {
    const struct planned_step *step = &plan->steps.at[task->first_step + index];
    return (struct task_step){step->batch, plan->goals.at[step->goal]};
}

static inline struct task_key search_plan_key(const struct search_plan *plan,
                                              const struct search_task *task) {
    return (struct task_key){task->stage, plan->steps.at[task->first_step].batch};
}

#endif
