/* Which worker gets which job, and when. It takes results and times as numbers and answers through
 * callbacks, so that it runs the same in a sweep and in a simulation.
 *
 * Workers and classes are numbered from 0. The schedule owns its tracks and bookings, and borrows
 * the points, whose role it sets. */
#ifndef BATCHSWEEP_SCHEDULE_SCHEDULE_H
#define BATCHSWEEP_SCHEDULE_SCHEDULE_H

#include "coordinator/search/search.h"

struct schedule;

/* A curve in the schedule. */
struct curve_state;

enum {
    ANY_WORKER = -1
};

struct curve_settings {
    struct search_settings search;
    size_t device_class;
    int worker;       /* the one that must lead its points, or ANY_WORKER */
    size_t gang;      /* workers for each point */
    bool large_first; /* its largest sizes are meant to run, so they may start first */
    void *owner;      /* handed back in the callbacks */
};

struct ranks {
    int *at;
    size_t count, capacity;
};

static inline bool ranks_have(const struct ranks *ranks, int rank) {
    for (size_t i = 0; i < ranks->count; i++)
        if (ranks->at[i] == rank)
            return true;
    return false;
}

/* A job, and the workers that it is given to. */
struct scheduled_task {
    int64_t number;
    void *owner;
    struct search_task task;
    const struct task_step *steps; /* as many as the job has */
    struct ranks members;          /* the first leads */
    bool cancelled;
};

/* None of these may call back into the schedule. */
struct schedule_hooks {
    void *context;
    void (*start)(void *context, const struct scheduled_task *scheduled);
    void (*cancel)(void *context, const struct scheduled_task *scheduled);
    void (*role_changed)(void *context, struct point *point);
    /* The reason is the search's, or NULL if too few workers are left to go on. */
    void (*ended)(void *context, void *owner, const char *stop_reason);
    /* What fails on this worker works elsewhere. It gets nothing more. */
    void (*retired)(void *context, int worker);
    /* Optional: gets each decision with its reason. `owner` is NULL if it concerns no curve. */
    void (*trace)(void *context, void *owner, const char *line);
};

struct schedule *schedule_new(struct schedule_hooks hooks);
void schedule_free(struct schedule *schedule);

/* Adds the next worker. All come before the first track. */
void schedule_add_worker(struct schedule *schedule, size_t device_class, size_t host);

/* Before the first track: the worker serves only the tracks that it must lead. */
void schedule_keep_out(struct schedule *schedule, int number);

/* Takes a worker out for good. What it was doing is cancelled, and goes to others. */
void schedule_remove_worker(struct schedule *schedule, int number);

/* No job is started that would end later, and every curve gets coarse points before fine ones. */
void schedule_set_deadline(struct schedule *schedule, double now, double deadline);

/* Adds a curve with the points that it has already. It may end at once. */
struct curve_state *schedule_add_curve(struct schedule *schedule,
                                       const struct curve_settings *settings,
                                       const struct points *points);

/* The job will run while nothing else does. */
void schedule_isolate(struct curve_state *curve, int64_t stage, int64_t batch);

/* The model turned out to take other sizes; call it before schedule_replan. */
void schedule_change_search(struct curve_state *curve, const struct search_settings *search);

/* Starts all that can be started. */
void schedule_dispatch(struct schedule *schedule, double now);

/* What the worker is running, as a leader or a member, or NULL. */
const struct scheduled_task *schedule_running(const struct schedule *schedule, int worker);

/* Ends the assignment that the worker leads. `holds` says whether the model is still loaded.
 * Returns whether the points stand: if not, because a failure is tried again or came too late to
 * matter, they are the caller's to free. */
bool schedule_judge(struct schedule *schedule, int leader, const struct points *points, bool holds);

/* Follows schedule_judge, once the caller has stored the points: the search sees them. */
void schedule_replan(struct schedule *schedule, struct curve_state *curve);

struct schedule_outlook {
    size_t running, cancelled; /* assignments */
    size_t open_curves;        /* with none running, these are what the deadline left undone */
    size_t points_left;
    double seconds_left; /* NAN until there is something to judge by */
};

struct schedule_outlook schedule_outlook(const struct schedule *schedule);

#endif
