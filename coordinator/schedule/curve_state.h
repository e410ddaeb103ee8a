/* The scheduler's data about each curve: what its search asks for, how long that will take, and its
 * place in a queue. Other modules read these structs; schedule.c also sets the marked fields. */
#ifndef BATCHSWEEP_SCHEDULE_CURVE_STATE_H
#define BATCHSWEEP_SCHEDULE_CURVE_STATE_H

#include "coordinator/schedule/cost.h"
#include "coordinator/schedule/heap.h"
#include "coordinator/schedule/workers.h"

enum priority {
    PRIORITY_NEEDED,
    PRIORITY_DEFERRED,    /* needed, but under a deadline other curves go first */
    PRIORITY_SPECULATIVE, /* the lowest, except on an urgent curve, because most are cancelled */
    PRIORITY_NONE,        /* the curve has no task to offer */
};

/* The curves that the same workers can serve, with the same gang size. */
struct queue {
    size_t gang;
    struct heap unattended;            /* curves with a needed task and no reservation */
    struct heap offers[PRIORITY_NONE]; /* the other curves */
    double used_s;                     /* device time so far */
};

struct queues {
    struct queue **at;
    size_t count, capacity;
};

/* The curves of one device class. */
struct workload {
    const struct pool *pool;
    struct queues queues;
    size_t curves, unknown_curves; /* an open curve is unknown until one of its points has run */
    double work_s;
    struct tally load_s, point_s, curve_s;
    struct tally scan_ratio; /* a finished curve's time over that of its smallest size */
};

/* It owns the curves and the queues. */
struct curve_set {
    struct curve_state **at;
    size_t count, capacity;
    VEC(struct workload) workloads; /* by device class */
    VEC(struct queues) pinned;      /* by rank, up to the highest that has a pinned curve */
    size_t offered, open, points_left;
    /* Set by schedule.c: */
    const struct schedule_hooks *hooks;
    struct workers *workers;
    double deadline, allowed_s; /* INFINITY if there is no deadline */
};

struct curve_state {
    struct heap_entry entry; /* first, so that an entry can be cast to its curve */
    struct curve_set *set;
    struct workload *workload;
    struct queue *queue;
    struct placement placement;
    struct points points;
    struct search_plan plan;
    struct cost cost;
    bool ended, has_failed;
    /* As of curve_state_offer: */
    bool unknown, large_first;
    enum priority priority;         /* of the next task */
    const struct search_task *next; /* in the plan */
    double next_s, unreserved_s;    /* the next task; all needed tasks that are not reserved */
    double path_s, work_s;          /* its critical path and its work */
    size_t points_left;
    /* Set by schedule.c: */
    struct curve_settings settings;
    VEC(struct task_key) isolated;
};

/* The curve that the placement is part of, or NULL for NULL. */
static inline struct curve_state *curve_state_of(struct placement *placement) {
    return placement ? (void *)((char *)placement - offsetof(struct curve_state, placement)) : NULL;
}

#define curve_trace(curve, ...)                                                                    \
    hooks_trace((curve)->set->hooks, (curve)->settings.owner, __VA_ARGS__)

/* Call it after workers_add. */
void curve_set_add_worker(struct curve_set *set);
/* An offer depends on the number of curves, so this repeats the offers of newly added curves. */
void curve_set_offer_new(struct curve_set *set);
void curve_set_free(struct curve_set *set);

/* With the work spread evenly over the pool, and each unknown curve of average size. */
double workload_left_s(const struct workload *workload);

struct curve_state *curve_state_new(struct curve_set *set, const struct curve_settings *settings);
void curve_state_add_point(struct curve_state *curve, struct point *point);
/* Runs the search, and sets the points' roles. An offer or curve_state_end must follow. */
void curve_state_replan(struct curve_state *curve);
/* Picks the curve's next task, updates the estimates, and puts the curve in its queue. */
void curve_state_offer(struct curve_state *curve);
/* The caller has cancelled the curve's reservations. */
void curve_state_end(struct curve_state *curve);

/* A new reservation, not yet queued, for a task of the plan. It takes over the members. */
struct reservation *curve_state_reserve(struct curve_state *curve, const struct search_task *task,
                                        struct ranks members);
bool curve_state_wants(const struct curve_state *curve, const struct reservation *reservation);
bool curve_state_has_workers(const struct curve_state *curve);
/* The first unreserved task that would start after that time, if one worker ran them in turn. */
const struct search_task *curve_state_task_after(const struct curve_state *curve, double seconds);
double curve_state_load_s(const struct curve_state *curve);

#endif
