/* What a search strategy is written with. A strategy replays a one-worker run: it takes the points
 * that such a run would have measured, in that order, and asks for the first that is missing.
 * Points that it never takes are surplus. Its scan is the first pass, from small sizes to large. */
#ifndef BATCHSWEEP_SEARCH_STRATEGY_H
#define BATCHSWEEP_SEARCH_STRATEGY_H

#include "coordinator/search/plan.h"

enum {
    SEARCH_MAX_SPECULATIVE = 6
};

struct search_entry {
    int64_t stage, batch;
    size_t point;
};

/* One replay. The pointers are borrowed. */
struct search {
    const struct search_settings *settings;
    const struct points *points;
    struct search_plan *plan;
    const struct search_entry *index; /* of the points, by batch and then stage */
};

struct search_strategy {
    struct strategy_schema schema;
    /* Returns why the curve has ended, or NULL once it has asked for a needed task. */
    const char *(*plan)(struct search *search);
};

extern const struct search_strategy search_auto, search_all, search_saturation, search_till_oom;

/* Indexes the points and runs the strategy from the first size that runs, with an emptied plan. */
const char *search_replay(const struct search_strategy *strategy, struct search search);

/* Adds a reason to the plan, as printf would, if they are wanted. Only lines from the first changed
 * one on are traced, so a line should depend only on the points that were taken before it. */
#define search_explain(search, ...)                                                                \
    do {                                                                                           \
        if ((search)->plan->explain)                                                               \
            vec_push(&(search)->plan->reasons, text_format(__VA_ARGS__));                          \
    } while (0)

/* The next size that the curve may try after `batch`, which is 0 for the first; 0 past the last. */
int64_t sizes_after(const struct search_settings *settings, int64_t batch);

/* The same, but of the listed sizes within a doubling it gives the largest. */
int64_t sizes_doubled(const struct search_settings *settings, int64_t batch);

/* The middle one of the sizes strictly between two; 0 if there is none. */
int64_t sizes_between(const struct search_settings *settings, int64_t low, int64_t high);

/* The point of a stage and size, or NULL. Taking it makes it count, and unless that is done
 * quietly, a failure is traced as the end of the scan. */
const struct point *search_peek(const struct search *search, int64_t stage, int64_t batch);
const struct point *search_take(struct search *search, int64_t stage, int64_t batch);
const struct point *search_take_quietly(struct search *search, int64_t stage, int64_t batch);

/* Of the next larger size that has counted points, the one with the worst status; else NULL. */
const struct point *search_counted_above(const struct search *search, int64_t batch);

/* A failure to load says nothing about the size, and a size that kills the job is not worth more
 * restarts. Any other failure may mark a limit, such as a runtime's 32-bit element counts. */
bool search_may_bisect(const struct point *failure);

/* Add a task with its first step, and a step to the latest task. */
void search_ask(struct search *search, struct search_task task, struct task_step step);
void search_add_step(struct search *search, struct task_step step);

/* Asks for the step as needed, and for up to `lookahead` of the `next` sizes as speculative. */
void search_ask_scan(struct search *search, struct task_step step, size_t lookahead,
                     int64_t (*next)(const struct search_settings *settings, int64_t batch));

#endif
