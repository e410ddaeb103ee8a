/* What the searches share. A new one is a file that defines a struct search_strategy, and a line
 * in search.c.
 *
 * A search replays a one-worker run: it takes the points that it would have asked for, in that
 * order, and asks for the first that is missing. Points that it never takes are surplus. */
#ifndef BATCHSWEEP_SEARCH_STRATEGY_H
#define BATCHSWEEP_SEARCH_STRATEGY_H

#include "coordinator/search/search.h"

enum {
    STAGE_SCAN = 0,
    SEARCH_MAX_SPECULATIVE = 6
};

struct search_entry {
    int64_t stage, batch;
    size_t point;
};

/* One call's arguments, borrowed. */
struct search {
    const struct search_settings *settings;
    const struct points *points;
    struct search_plan *plan;
    const struct search_entry *index; /* of the points, by batch and then stage */
};

struct search_strategy {
    struct strategy_schema schema;
    /* Returns why the curve has ended, or NULL once it has asked for a needed job. */
    const char *(*plan)(struct search *search);
};

extern const struct search_strategy search_auto, search_all, search_saturation, search_till_oom;

/* The point of a stage and size, or NULL. Taking it counts it. */
const struct point *search_peek(const struct search *search, int64_t stage, int64_t batch);
const struct point *search_take(struct search *search, int64_t stage, int64_t batch);

/* Of the next larger size that has counted points, the one that fared worst; else NULL. */
const struct point *search_counted_above(const struct search *search, int64_t batch);

/* Adds a job with its first step. */
void search_ask(struct search *search, struct search_task task, struct task_step step);

/* Adds a step to the latest job. */
void search_add_step(struct search *search, struct task_step step);

/* The next size of the climb after `batch`, which is 0 for the first; 0 past the last. */
int64_t sizes_after(const struct search_settings *settings, int64_t batch);

/* The same, passing over listed sizes that lie within a doubling. */
int64_t sizes_doubled(const struct search_settings *settings, int64_t batch);

/* The middle one of the sizes that may be tried between two, ends left out; 0 if there is none. */
int64_t sizes_between(const struct search_settings *settings, int64_t low, int64_t high);

/* Where a climb stands, for asking for its next sizes. */
struct climb {
    int64_t (*next)(const struct search_settings *settings, int64_t batch);
    const struct point *last; /* the largest size so far, or NULL */
    size_t reach;             /* how many sizes after the needed one are worth a guess */
    struct goal goal;
};

/* Asks for `batch` as needed, and for the sizes after it as guesses. */
void search_ask_scan(struct search *search, const struct climb *climb, int64_t batch);

#endif
