/* The scheduler: which worker gets which task, and when. schedule.c defines the terms. It takes
 * times as numbers and answers through hooks, so a sweep and a simulation run the same code. The
 * schedule owns its curve states and tasks, and borrows the points, whose roles it sets. */
#ifndef BATCHSWEEP_SCHEDULE_SCHEDULE_H
#define BATCHSWEEP_SCHEDULE_SCHEDULE_H

#include "coordinator/schedule/hooks.h"

struct schedule;
struct curve_state;

struct schedule *schedule_new(struct schedule_hooks hooks);
void schedule_free(struct schedule *schedule);

/* Adds the next rank, before the first curve. Ranks, classes and hosts are numbered from 0. */
void schedule_add_worker(struct schedule *schedule, size_t device_class, size_t host);

/* Before the first curve: the worker serves only the curves that are pinned to it. */
void schedule_restrict_to_pinned(struct schedule *schedule, int rank);

/* Removes a worker permanently. Its tasks are cancelled, and go to other workers. */
void schedule_remove_worker(struct schedule *schedule, int rank);

/* No task is started that would end later, and every curve gets coarse points before fine ones.
 * It may be moved at any time. */
void schedule_set_deadline(struct schedule *schedule, double now, double deadline);

/* Adds a curve with the points that it has already. It may end at once. */
struct curve_state *schedule_add_curve(struct schedule *schedule,
                                       const struct curve_settings *settings,
                                       const struct points *points);

/* That task will run while no other does. */
void schedule_isolate(struct curve_state *curve, int64_t stage, int64_t batch);

/* For a model that turns out to take other sizes. Call it before schedule_replan. */
void schedule_change_search(struct curve_state *curve, const struct search_settings *search);

/* Cancels the curve's tasks, and ends it unfinished. */
void schedule_drop_curve(struct schedule *schedule, struct curve_state *curve);

/* Starts every task that can start. */
void schedule_dispatch(struct schedule *schedule, double now);

/* The task that the worker is running, as a leader or a member, or NULL. */
const struct scheduled_task *schedule_running(const struct schedule *schedule, int rank);

/* Ends the task that the worker leads. `loaded` says whether the model is still loaded. Returns
 * false, and leaves the points for the caller to free, if there are none, or the task failed and
 * is retried or had been cancelled. */
bool schedule_finish_task(struct schedule *schedule, int leader, const struct points *points,
                          bool loaded);

/* Runs the search again. Call it after schedule_finish_task, once the points are stored. */
void schedule_replan(struct schedule *schedule, struct curve_state *curve);

struct schedule_progress {
    size_t running, cancelled; /* tasks */
    size_t open_curves;        /* with no task running, the deadline left these unfinished */
    size_t points_left;
    double seconds_left; /* NAN until each class with open curves has a point */
};

struct schedule_progress schedule_progress(const struct schedule *schedule);

#endif
