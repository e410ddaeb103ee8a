/* What the user sees on stderr during a run, and the estimate that `status` reads. */
#ifndef BATCHSWEEP_SWEEP_PROGRESS_H
#define BATCHSWEEP_SWEEP_PROGRESS_H

#include "common/util/map.h"
#include "coordinator/sweep/plan.h"
#include "coordinator/sweep/recorder.h"

/* Start with only `on_terminal`. */
struct progress_meter {
    bool on_terminal;    /* then it draws a bar instead of a line for each point */
    size_t curves_total; /* set it before measuring; while it is 0, there is no bar */
    size_t curves_done, points_done;
    double next_drawing, next_estimate;
    bool estimate_is_current;
    struct map warned;
};

/* Prints the devices, and the backends that the plan left out. */
void progress_print_devices(const struct plan *plan);

void progress_point(struct progress_meter *meter, const struct curve_plan *planned,
                    const struct point *point);
void progress_curve(struct progress_meter *meter, const struct curve *curve);

/* Redraws the bar and journals the estimate, when they are due. */
void progress_update(struct progress_meter *meter, const struct schedule *schedule,
                     struct recorder *recorder);

void progress_warn_once(struct progress_meter *meter, const char *format, ...) PRINTF_LIKE(2);
/* Stores the work that is left, for `status`. */
void progress_note_estimate(const struct schedule *schedule, struct recorder *recorder);

void progress_free(struct progress_meter *meter);

#endif
