/* Journals which points are running, so that a restart knows what ran when the job died. A point
 * that was running at two deaths next runs alone. If the job dies again, the point is skipped. */
#ifndef BATCHSWEEP_SWEEP_TASK_LOG_H
#define BATCHSWEEP_SWEEP_TASK_LOG_H

#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* At the start of a run: counts a death for each point that the last run left running, unless
 * its marks (stop_marks.h) show that it was stopped from outside. `restarted` says
 * that the batch script or Slurm started this run. It commits the journal, and then removes the
 * marks. */
void task_log_count_deaths(struct recorder *recorder, const char *output, bool restarted,
                           struct error *error);

/* Tells the schedule that holds the plan's curves which points must run alone. */
void task_log_isolate_suspects(const struct results *results, const struct plan *plan);

/* Whether jobs keep dying while the canary runs. */
bool task_log_blames_canary(const struct results *results);

void task_log_start(struct recorder *recorder, const struct scheduled_task *scheduled);

/* A task that gave a point has `survived`, which clears its count of deaths. */
void task_log_end(struct recorder *recorder, const struct scheduled_task *scheduled, bool survived);

/* For a run that stops in good order. */
void task_log_end_all(struct recorder *recorder);

#endif
